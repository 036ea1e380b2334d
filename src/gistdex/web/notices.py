"""Passing the library's notices on to the client whose request caused them."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gistdex._util.progress import notices


class _NoticeHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


@contextmanager
def captured_notices() -> Iterator[list[str]]:
    """The notices that this thread gives, such as which column was taken for the text."""
    handler = _NoticeHandler()
    notices.addHandler(handler)
    try:
        yield handler.messages
    finally:
        notices.removeHandler(handler)
