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

    def __init__(self, compute: Callable[[Key], Value], capacity: int) -> None:
        self._compute: Callable[[Key], Value] = compute
        self._capacity = capacity

    def __missing__(self, key: Key) -> Value:
        value = self._compute(key)
        if len(key) <= _LONGEST_KEY:
            if len(self) >= self._capacity:
                self.clear()
            self[key] = value
        return value
