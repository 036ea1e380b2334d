"""Cutting a stream into batches, without holding back what has arrived."""

import sys
import threading
from collections.abc import Iterable, Iterator

from gistdex.document import Document

BATCH = 256
_CHARACTERS_IN_A_BATCH = 4_000_000


def full_batches(documents: Iterable[Document], size: int = BATCH) -> Iterator[list[Document]]:
    """If the stream fails, the documents before the failure still come first."""
    batch: list[Document] = []
    characters = 0
    try:
        for document in documents:
            batch.append(document)
            characters += len(document.text)
            if len(batch) >= size or characters >= _CHARACTERS_IN_A_BATCH:
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def live_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Each batch is what came in while the last was scored: one document, or many in a rush."""
    inbox = _Inbox()
    # The thread holds on to standard input, which Python must not close under a waiting read.
    threading.Thread(target=inbox.fill, args=(documents, sys.stdin), daemon=True).start()
    try:
        while batch := inbox.take():
            yield batch
    finally:
        inbox.close()


class _Inbox:
    """Holds at most one batch."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: list[Document] = []
        self._characters = 0
        self._closed = False
        self._error: Exception | None = None

    def fill(self, documents: Iterable[Document], _held: object) -> None:
        try:
            for document in documents:
                with self._changed:
                    self._changed.wait_for(self._has_room)
                    if self._closed:
                        return
                    self._waiting.append(document)
                    self._characters += len(document.text)
                    self._changed.notify()
        except Exception as error:
            self._error = error
        finally:
            self.close()

    def take(self) -> list[Document]:
        """Waits for a document. Empty at the end of the stream."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            batch, self._waiting, self._characters = self._waiting, [], 0
            self._changed.notify()
        if self._error and not batch:
            raise self._error
        return batch

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _has_room(self) -> bool:
        full = len(self._waiting) >= BATCH or self._characters >= _CHARACTERS_IN_A_BATCH
        return self._closed or not full
