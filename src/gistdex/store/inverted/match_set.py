"""All the keyword matches of a query, to count or to list. Ranking reads only the best few."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from gistdex.store.inverted.filter import FilterBitmap
from gistdex.store.postings.index import KeywordIndex


class MatchSet:
    """The documents `among` some that, unless `term_ids` is None, have any of the terms.

    It holds no connection, so it gives the snapshot's answers even after the snapshot has closed.
    """

    def __init__(
        self,
        index: KeywordIndex,
        term_ids: Sequence[int] | None,
        among: FilterBitmap | None,
        excluded_row: int | None = None,
    ) -> None:
        self._index, self._term_ids = index, term_ids
        self._among, self._excluded_row = among, excluded_row

    def count(self) -> int:
        if self._among and len(self._term_ids or ()) == 1 and not self._excluded_row:
            return self._among.count_with(*self._term_ids or ())
        return int(np.count_nonzero(self._find()))

    def rows(self, field_terms: Iterable[str] | None = None) -> np.ndarray:
        """Ascending. With `field_terms`, only those of the matches that have one of them."""
        if field_terms is None:
            return np.flatnonzero(self._mask)
        return np.flatnonzero(self._mask & self._index.with_field_terms(field_terms))

    def field_terms(self, prefix: str, *, descending: bool = False) -> Iterator[tuple[str, int]]:
        """As `KeywordIndex.field_terms`, among the matches."""
        return self._index.field_terms(prefix, self._mask, descending=descending)

    @cached_property
    def _mask(self) -> np.ndarray:
        """`count` keeps none, since a page of hits may be held for long."""
        return self._find()

    def _find(self) -> np.ndarray:
        index, ids = self._index, self._term_ids
        mask = index.live.copy() if ids is None else index.with_any(ids)
        if self._among:
            mask &= self._among.mask
        mask[self._excluded_row or 0] = False
        return mask
