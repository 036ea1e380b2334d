"""Carrying notices from a task to the user, who may be on another machine."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from gistdex.progress import notices


class Notice(NamedTuple):
    topic: str
    level: int
    message: str


_heard: ContextVar[list[Notice] | None] = ContextVar("heard", default=None)


@contextmanager
def overheard() -> Iterator[list[Notice]]:
    """Collects this thread's notices in place of showing them."""
    heard: list[Notice] = []
    notices.addFilter(_divert)
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)


def repeat(heard: Iterable[Notice]) -> None:
    """Show the first notice on each topic."""
    told = set()
    for topic, level, message in heard:
        if topic not in told:
            told.add(topic)
            notices.log(level, "%s", message, extra={"topic": topic})


def _divert(record: logging.LogRecord) -> bool:
    if (heard := _heard.get()) is not None:
        message = record.getMessage()
        heard.append(Notice(getattr(record, "topic", message), record.levelno, message))
    return heard is None
