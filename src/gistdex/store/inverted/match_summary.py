"""What a page of hits says about its query's matches. Nothing is counted until it is read."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

from gistdex.store.inverted.filter import FilterBitmap
from gistdex.store.inverted.match_set import MatchSet
from gistdex.store.sqlite.lexicon import Term
from gistdex.store.sqlite.token_store import Analyses


class MatchSummary(Protocol):
    """It describes the index as the search found it, even after a write or after closing."""

    @property
    def total(self) -> int:
        """The number of keyword matches."""

    @property
    def visible_terms(self) -> frozenset[str]:
        """Those of the query's terms that some document has and the filter does not hide."""

    @property
    def terms_of_hits(self) -> Sequence[frozenset[str]]:
        """For each of some documents, those of the query's terms that it has."""


class CountedSummary(NamedTuple):
    total: int = 0
    visible_terms: frozenset[str] = frozenset()
    terms_of_hits: Sequence[frozenset[str]] = ()


class LazySummary:
    """The `MatchSummary` of one snapshot."""

    def __init__(
        self,
        matches: MatchSet,
        filter: FilterBitmap | None,
        terms: Mapping[str, Term],
        rows: list[int],
        analyses: Callable[[], Analyses],
    ) -> None:
        """`rows` are those of the hits, and `analyses` gives each of them once."""
        self._matches, self._filter = matches, filter
        self._terms, self._rows, self._analyses = terms, rows, analyses

    def __reduce__(self) -> tuple[Any, ...]:
        """The index cannot travel to another process, so the answers do."""
        return CountedSummary, (self.total, self.visible_terms, self.terms_of_hits)

    @cached_property
    def total(self) -> int:
        return self._matches.count()

    @cached_property
    def visible_terms(self) -> frozenset[str]:
        if not (filter := self._filter):
            return frozenset(self._terms)
        # The hits have passed the filter, so their terms need no counting.
        shown = frozenset().union(*self.terms_of_hits)
        others = (name for name in self._terms if name not in shown)
        return shown.union(name for name in others if filter.count_with(self._terms[name].id))

    @cached_property
    def terms_of_hits(self) -> list[frozenset[str]]:
        names = {term.id: name for name, term in self._terms.items()}
        ids, offsets, _ = (analyses := self._analyses()).indexed
        bounds = pairwise(offsets.tolist())
        own = {
            row: frozenset(map(names.__getitem__, names.keys() & ids[start:end].tolist()))
            for row, (start, end) in zip(analyses.rows.tolist(), bounds, strict=True)
        }
        return [own[row] for row in self._rows]
