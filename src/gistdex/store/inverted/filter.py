"""The documents that meet a condition."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gistdex.store.conditions import Condition, with_ranges_joined
from gistdex.store.inverted import queries
from gistdex.store.inverted.compiler import QueryCompiler
from gistdex.store.snapshot import Snapshot

_FEW_ROWS = 200
_MOST_REMEMBERED = 10_000

Value = TypeVar("Value")


class FilterBitmap:
    """Remembered for as long as the index stays as it is, so it holds no connection."""

    def __init__(self, snapshot: Snapshot, condition: Condition) -> None:
        compiler, self._keywords = QueryCompiler(snapshot), snapshot.keywords
        self.query = compiler.evaluate(condition)
        self.mask = self._keywords.mask(self.query, snapshot.totals.last_row)
        """By row."""
        self.count = int(np.count_nonzero(self.mask))
        self._simplify(compiler, condition)
        self._remembered: dict[Hashable, Any] = {}

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.mask)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Find something out about these documents once."""
        if (value := self._remembered.get(key)) is None:
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            value = self._remembered[key] = compute()
        return value

    def count_with(self, term_id: int) -> int:
        """How many of these documents have a term."""

        def count() -> int:
            return self._keywords.count(queries.every([queries.any_term([term_id]), self.query]))

        return self.remember(term_id, count)

    def _simplify(self, compiler: QueryCompiler, condition: Condition) -> None:
        """tantivy reads a range's postings whole for every search, so find a cheaper equivalent."""
        if self.count <= _FEW_ROWS:
            self.query = queries.some([queries.one_of("row", [r]) for r in self.rows.tolist()])
        elif (joined := with_ranges_joined(condition)) != condition:
            # It can only be narrower, where a list has one value above a range and one below.
            query = compiler.evaluate(joined)
            if self._keywords.count(query) == self.count:
                self.query = query


def filter_bitmap(snapshot: Snapshot, condition: Condition) -> FilterBitmap:
    return snapshot.remember(condition, lambda: FilterBitmap(snapshot, condition))
