"""Questions about all the keyword matches of a query, whatever their rank."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from gistdex.deadline import checkpoint
from gistdex.engine.conditions import Condition, all_of
from gistdex.retrieval.candidates import LocalCandidates
from gistdex.search.usages import Count, Usage, sample_documents, usages_in
from gistdex.store.inverted import field_order, field_stats
from gistdex.store.inverted.field_order import Column, Order, Placed
from gistdex.store.inverted.filter import FilterBitmap, filter_bitmap
from gistdex.store.inverted.match_set import MatchSet
from gistdex.store.inverted.match_summary import LazySummary, MatchSummary
from gistdex.store.keys import row_of
from gistdex.store.postings.index import KeywordIndex
from gistdex.store.sqlite.lexicon import Term

LazyCounts = Callable[[], list[int]]
"""Counts when it is called, as of the search that made it. The index may be closed by then."""


class Matching(NamedTuple):
    """Which documents are meant."""

    terms: Collection[str] | None = None
    """They have at least one of these. With None, they need no term."""
    condition: Condition | None = None
    exclude: str | None = None
    """An id."""

    def narrowed(self, condition: Condition | None) -> "Matching":
        return self._replace(condition=all_of([self.condition, condition]))


class MatchReader(Protocol):
    def counts(self, asked: Sequence[Matching]) -> LazyCounts:
        """How many documents each means."""

    def count_values(
        self, matching: Matching, paths: Sequence[str], limit: int
    ) -> Mapping[str, Mapping[str, int]]:
        """By field, how many matches have each field term. The `limit` commonest are there."""

    def matching_ids(self, matching: Matching) -> list[str]:
        """In no particular order."""

    def sorted_matches(self, matching: Matching, order: Order, limit: int) -> list[Placed]:
        """The first `limit` in that order."""

    def column_values(self, column: Column, keys: np.ndarray) -> list[list[str]]:
        """For each passage, its document's values as field terms. An id or a title is as it is."""

    def extreme_terms(self, matching: Matching, path: str) -> list[str]:
        """Field terms, among which are those of the least and the greatest number or date."""

    def usages(self, matching: Matching, sample: int, after: str = "") -> dict[Usage, Count]:
        """About how many matches write the terms in each way, judged from a sample of them."""


class LocalMatches(LocalCandidates):
    """The `MatchReader` of one snapshot."""

    def counts(self, asked: Sequence[Matching]) -> LazyCounts:
        return _Counts([self._match_set(matching) for matching in asked])

    def count_values(
        self, matching: Matching, paths: Sequence[str], limit: int
    ) -> Mapping[str, Mapping[str, int]]:
        matches = self._match_set(matching)
        return {p: field_stats.count_values(self.snapshot, matches, p, limit) for p in paths}

    def matching_ids(self, matching: Matching) -> list[str]:
        return self.snapshot.rows.ids(self._match_set(matching).rows())

    def sorted_matches(self, matching: Matching, order: Order, limit: int) -> list[Placed]:
        return field_order.sorted_matches(self.snapshot, self._match_set(matching), order, limit)

    def column_values(self, column: Column, keys: np.ndarray) -> list[list[str]]:
        return field_order.column_values(self.snapshot, column, row_of(keys))

    def summary(
        self, matching: Matching, filter: Condition | None, terms: Collection[str], keys: np.ndarray
    ) -> MatchSummary:
        """Of a query with these matches, this filter and these terms, and of some of its hits."""
        snapshot, held = self.snapshot, self.statistics(terms).terms
        visible = filter_bitmap(snapshot, filter) if filter else None
        matches = self._match_set(matching, held)
        rows = row_of(keys).tolist()
        hits = snapshot.rows.deferred_analyses(np.array([*dict.fromkeys(rows)], np.int64))
        return LazySummary(matches, visible, held, rows, hits)

    def extreme_terms(self, matching: Matching, path: str) -> list[str]:
        return field_order.extreme_terms(self.snapshot, self._match_set(matching), path)

    def usages(self, matching: Matching, sample: int, after: str = "") -> dict[Usage, Count]:
        rows = self._match_set(matching).rows()
        documents, weight = sample_documents(self.snapshot, rows, sample)
        terms, analyzer = set(matching.terms or ()), self.snapshot.analyzer
        found = (usages_in(document, terms, analyzer, after) for document in documents)
        counts = Counter(chain.from_iterable(found))
        return {usage: Count(seen, weight * seen) for usage, seen in counts.items()}

    def _match_set(self, matching: Matching, held: Mapping[str, Term] | None = None) -> MatchSet:
        """`held` saves looking the terms up again."""
        ids = None
        if matching.terms is not None:
            held = self.statistics(matching.terms).terms if held is None else held
            ids = [held[term].id for term in matching.terms if term in held]
        excluded = None if matching.exclude is None else self.snapshot.rows.find(matching.exclude)
        among = None
        if (condition := matching.condition) and matching.terms:  # Other terms will follow.
            among = filter_bitmap(self.snapshot, condition)
        elif condition:
            among = self.snapshot.recall(condition) or FilterBitmap(self.snapshot, condition)
        return MatchSet(KeywordIndex.of(self.snapshot), ids, among, excluded)


class _Counts:
    def __init__(self, sets: Sequence[MatchSet]) -> None:
        self._sets = sets

    def __call__(self) -> list[int]:
        counts = []
        for matches in self._sets:
            checkpoint()
            counts.append(matches.count())
        return counts

    def __reduce__(self) -> tuple[Any, ...]:
        """The index cannot travel to another process, so the counts do."""
        return partial, (list, self())
