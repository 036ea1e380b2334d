"""A dictionary that fills itself."""

from collections.abc import Callable
from typing import TypeVar

Key = TypeVar("Key", str, bytes)
Value = TypeVar("Value")

_LONGEST_KEY = 64


class Memo(dict[Key, Value]):
    """Remembers `compute(key)` for short keys, and starts afresh at `capacity`.

    A hit runs no Python code, so ``map(memo.__getitem__, text.split())`` analyses text at the
    speed of a dictionary.
    """

    def __init__(
        self, compute: Callable[[Key], Value], capacity: int, size: Callable[[Value], int] = bool
    ) -> None:
        """Each entry takes up one of the capacity, or its value's `size` if that is more."""
        self._compute: Callable[[Key], Value] = compute
        self._size: Callable[[Value], int] = size
        self._capacity, self._used = capacity, 0

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if len(key) <= _LONGEST_KEY:
            if self._used >= self._capacity:
                self.clear()
                self._used = 0
            self._used += self._size(value) or 1
            self[key] = value
        return value
