"""Ending a search that takes too long, or whose caller has gone."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

from gistdex.errors import DeadlineError

_current: "ContextVar[Deadline | None]" = ContextVar("deadline", default=None)


class Deadline:
    """Inside ``with deadline:``, `checkpoint` raises once the time is up or it is cancelled.

    The time runs from when the deadline is made, so waiting for a thread counts.
    """

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = seconds
        self._end = math.inf if seconds is None else time.monotonic() + seconds
        self._cancellation: str | None = None

    def __enter__(self) -> Self:
        self.check()
        self._token = _current.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._token)

    def cancel(self, reason: str = "the search was cancelled") -> None:
        """End the search at its next checkpoint. Any thread may call it."""
        self._cancellation = reason

    def check(self) -> None:
        if self._cancellation:
            raise DeadlineError(self._cancellation)
        if time.monotonic() > self._end:
            raise DeadlineError(
                f"the search took longer than {self._seconds:g} seconds and was stopped: "
                "use fewer words or conditions, or ask for fewer hits"
            )


def checkpoint() -> None:
    """Raise if the present `Deadline` has passed. Long loops call this."""
    if deadline := _current.get():
        deadline.check()


def seconds_left() -> float | None:
    """The time left, to pass to another process. It is None outside a `Deadline`."""
    deadline = _current.get()
    return deadline._end - time.monotonic() if deadline else None


@contextmanager
def paused() -> Iterator[None]:
    """The time in this block does not count against the deadline."""
    started = time.monotonic()
    yield
    if deadline := _current.get():
        deadline._end += time.monotonic() - started
