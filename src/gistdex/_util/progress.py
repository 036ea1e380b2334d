"""How long work tells its caller where it stands, and what it has noticed."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done, and their total where it is known."""

notices = logging.getLogger("gistdex")
"""What a user should hear but that is no error. The command prints these to standard error."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The `Progress` of a caller who does not ask."""


# Carrying notices from a task to the user, who may be on another machine.


class Notice(NamedTuple):
    topic: str
    level: int
    message: str


_captured: ContextVar[list[Notice] | None] = ContextVar("captured", default=None)


@contextmanager
def captured_notices() -> Iterator[list[Notice]]:
    """Collects this thread's notices in place of showing them."""
    captured: list[Notice] = []
    notices.addFilter(_divert)
    token = _captured.set(captured)
    try:
        yield captured
    finally:
        _captured.reset(token)


def repeat(captured: Iterable[Notice], told: set[str] | None = None) -> None:
    """Show the first notice on each topic that is not in `told`, and add the topic to that."""
    told = set() if told is None else told
    for topic, level, message in captured:
        if topic not in told:
            told.add(topic)
            notices.log(level, "%s", message, extra={"topic": topic})


def _divert(record: logging.LogRecord) -> bool:
    if (captured := _captured.get()) is not None:
        message = record.getMessage()
        captured.append(Notice(getattr(record, "topic", message), record.levelno, message))
    return captured is None
