"""Questions about all the keyword matches of a query, whatever their rank."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol

from gistdex.retrieval.candidates import LocalCandidates
from gistdex.store.conditions import Condition, all_of
from gistdex.store.inverted import field_stats
from gistdex.store.inverted.match_set import MatchSet

LazyCounts = Callable[[], list[int]]
"""Counts when it is called, as of the search that made it. The index may be closed by then."""


class Matching(NamedTuple):
    """Which documents are meant."""

    terms: Collection[str] | None = None
    """They have at least one of these. With None, they need no term."""
    condition: Condition | None = None

    def narrowed(self, condition: Condition | None) -> "Matching":
        return Matching(self.terms, all_of([self.condition, condition]))


class MatchReader(Protocol):
    def counts(self, asked: Sequence[Matching]) -> LazyCounts:
        """How many documents each means."""

    def count_values(
        self, matching: Matching, paths: Sequence[str], limit: int
    ) -> Mapping[str, Mapping[str, int]]:
        """By field, how many matches have each field term. The `limit` commonest are there."""

    def matching_ids(self, matching: Matching) -> list[str]:
        """In no particular order."""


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

    def _match_set(self, matching: Matching) -> MatchSet:
        ids = None
        if matching.terms is not None:
            ids = [term.id for term in self.statistics(matching.terms).terms.values()]
        return MatchSet(self.snapshot, ids, matching.condition)


class _Counts:
    def __init__(self, sets: Sequence[MatchSet]) -> None:
        self._sets = sets

    def __call__(self) -> list[int]:
        return [matches.count() for matches in self._sets]

    def __reduce__(self) -> tuple[Any, ...]:
        """The index cannot travel to another process, so the counts do."""
        return partial, (list, self())
