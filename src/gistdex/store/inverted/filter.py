"""The documents that meet a condition."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from gistdex.engine.conditions import Condition
from gistdex.store.inverted.masks import MaskEvaluator
from gistdex.store.postings.index import KeywordIndex
from gistdex.store.snapshot import Snapshot

_MOST_REMEMBERED = 10_000

Value = TypeVar("Value")


class FilterBitmap:
    """Remembered for as long as the index stays as it is, so it holds no connection."""

    def __init__(self, snapshot: Snapshot, condition: Condition) -> None:
        self._index = KeywordIndex.of(snapshot)
        self.mask = MaskEvaluator(snapshot).evaluate(condition)
        """By row."""
        self.count = int(np.count_nonzero(self.mask))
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
            return int(np.count_nonzero(self._index.with_any([term_id]) & self.mask))

        return self.remember(term_id, count)


def filter_bitmap(snapshot: Snapshot, condition: Condition) -> FilterBitmap:
    return snapshot.remember(condition, lambda: FilterBitmap(snapshot, condition))
