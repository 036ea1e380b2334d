"""The documents that meet a condition."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gistdex.arrays import chunks
from gistdex.codes.scorer import CodeScorer
from gistdex.store.conditions import Condition, with_ranges_joined
from gistdex.store.inverted import queries
from gistdex.store.inverted.compiler import QueryCompiler
from gistdex.store.keys import row_of
from gistdex.store.snapshot import Snapshot
from gistdex.store.vectors.code_store import Bitmaps, CodeStore

# Below this share of the codes, scoring them one by one beats a scan that skips the rest.
_FEW_CODES = 1 / 40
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
        self._positions: np.ndarray | None = None
        self._bitmaps: Bitmaps | None = None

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

    def top_by_keyword(self, weights: dict[int, float], depth: int) -> np.ndarray:
        return self._keywords.top_among(weights, depth, self.query, self.mask, self.count)

    def top_by_code(self, code_store: CodeStore, scorer: CodeScorer, depth: int) -> np.ndarray:
        """Passage keys."""
        if self.count > _FEW_CODES * len(code_store.keys):
            if self._bitmaps is None:
                self._bitmaps = code_store.bitmaps(self.mask[row_of(code_store.keys)])
            return code_store.top(scorer, depth, self._bitmaps)
        if self._positions is None:
            self._positions = code_store.positions(self.rows)[0]
        positions = self._positions
        if len(positions) > depth:
            parts = chunks(positions)
            scores = np.concatenate([scorer.score(code_store.codes.take(p, axis=0)) for p in parts])
            positions = positions[scores >= np.partition(scores, -depth)[-depth]]
        return code_store.keys[positions]


def filter_bitmap(snapshot: Snapshot, condition: Condition) -> FilterBitmap:
    return snapshot.remember(condition, lambda: FilterBitmap(snapshot, condition))
