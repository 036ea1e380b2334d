"""Cutting a stream into batches, without holding back what has arrived."""

import sys
import threading
from collections.abc import Iterable, Iterator
from queue import Queue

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
    queue: Queue[Document | Exception | None] = Queue(BATCH)
    stopped = threading.Event()

    def read(_stdin: object) -> None:
        characters = 0
        try:
            for document in documents:
                queue.put(document)
                if stopped.is_set():
                    return
                if (characters := characters + len(document.text)) >= _CHARACTERS_IN_A_BATCH:
                    queue.join()  # Long documents must not pile up.
                    characters = 0
            queue.put(None)
        except Exception as error:
            queue.put(error)

    def take(count: int) -> list[Document | Exception | None]:
        items = [queue.get() for _ in range(count)]
        for _ in items:
            queue.task_done()
        return items

    # The thread holds on to standard input, which Python must not close under a waiting read.
    threading.Thread(target=read, args=(sys.stdin,), daemon=True).start()
    try:
        while True:
            items = take(1) + take(queue.qsize())
            if batch := [item for item in items if isinstance(item, Document)]:
                yield batch
            if isinstance(items[-1], Exception):
                raise items[-1]
            if items[-1] is None:
                return
    finally:
        stopped.set()
        take(queue.qsize())
