"""All the keyword matches of a query, to count or to list. Ranking reads only the best few."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from tantivy import Query

from gistdex.store.conditions import Condition
from gistdex.store.inverted import queries
from gistdex.store.inverted.compiler import QueryCompiler
from gistdex.store.inverted.filter import FilterBitmap
from gistdex.store.snapshot import Snapshot


class MatchSet:
    """The documents that meet a condition and, unless `term_ids` is None, have any of the terms.

    It holds no connection, so it gives the snapshot's answers even after the snapshot has closed.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        term_ids: Sequence[int] | None,
        condition: Condition | None,
        excluded_row: int | None = None,
    ) -> None:
        self._excluded_row = excluded_row
        self._keywords, self._totals, self._term_ids = snapshot.keywords, snapshot.totals, term_ids
        # A search has usually listed the documents that meet it. If not, a count needs no list.
        self._among: FilterBitmap | None = snapshot.recall(condition) if condition else None
        self._meeting = self._among and self._among.query
        if condition and not self._among:
            self._meeting = QueryCompiler(snapshot).evaluate(condition)

    def count(self) -> int:
        if self._excluded_row or (self._meeting and not self._among):
            return self._keywords.count(self._query)
        if self._term_ids is None:
            return self._among.count if self._among else self._totals.documents
        if self._among and len(self._term_ids) == 1:
            return self._among.count_with(self._term_ids[0])
        return self._keywords.count(self._query)

    def rows(self, field_terms: Iterable[str] | None = None) -> np.ndarray:
        """Ascending. With `field_terms`, only those of the matches that have one of them."""
        query = self._query
        if field_terms is not None:
            query = queries.every([queries.one_of("fields", field_terms), query])
        return np.flatnonzero(self._keywords.mask(query, self._totals.last_row))

    def field_terms(self, prefix: str, limit: int | None = None) -> list[tuple[str, int]]:
        """The matches' field terms that start so, commonest first, with their counts."""
        return self._keywords.field_terms(prefix, self._query, limit)

    @cached_property
    def _query(self) -> Query:
        parts = [self._meeting] if self._meeting else []
        if self._term_ids is not None:
            parts.append(queries.any_term(self._term_ids))
        excluded = [queries.one_of("row", [self._excluded_row])] if self._excluded_row else []
        return queries.every(parts, but=excluded)
