"""Values that are worked out when they are first asked for."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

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


class lazy(Generic[Value]):
    """As `functools.cached_property`, which before Python 3.12 makes all threads share one lock."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value
