"""What a page of hits says about its query's matches. Nothing is counted until it is read."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Protocol

from gistdex.deadline import checkpoint
from gistdex.store.inverted.filter import FilterBitmap
from gistdex.store.inverted.index import KeywordSearcher
from gistdex.store.inverted.match_set import MatchSet
from gistdex.store.inverted.queries import TERMS_AS_BITS
from gistdex.store.sqlite.lexicon import Term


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
        keywords: KeywordSearcher,
        matches: MatchSet,
        filter: FilterBitmap | None,
        terms: Mapping[str, Term],
        rows: list[int],
    ) -> None:
        self._keywords, self._matches, self._filter = keywords, matches, filter
        self._terms, self._rows = terms, rows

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
        held: dict[int, list[str]] = {row: [] for row in self._rows}
        terms = iter(self._terms)
        while held and (names := list(islice(terms, TERMS_AS_BITS))):
            checkpoint()
            ids = [self._terms[name].id for name in names]
            for row, bits in self._keywords.term_bits(ids, held).items():
                held[row] += [name for place, name in enumerate(names) if bits >> place & 1]
        return [frozenset(held[row]) for row in self._rows]
