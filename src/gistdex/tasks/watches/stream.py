"""`filter`: matching documents that are not indexed against the watches."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from queue import Queue
from typing import Any

from gistdex._util.files import FilePath
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading
from gistdex.ingest.reading import read_given
from gistdex.query.options import Ranking
from gistdex.store.reader import MemoryReader
from gistdex.store.whole import WholeIndex, WholeSnapshot
from gistdex.tasks.common.labels import headline
from gistdex.tasks.watches.scoring import BATCH, Percolator
from gistdex.tasks.watches.watch import Match, stored_watches

_CHARACTERS_IN_A_BATCH = 4_000_000


def filter_documents(
    index: WholeIndex,
    records: Any,
    sources: Sequence[FilePath],
    reading: Reading,
    ranking: Ranking,
    every_pair: bool,
    live: bool,
) -> Iterator[Match]:
    """The matches among new documents, lazily. A wrong call fails here, not at the first match."""
    if (records is None) == (not sources):
        raise UsageError("filter takes either records or a list of sources")
    if ranking.boost or ranking.synonyms or ranking.expand or ranking.complete or ranking.reranks:
        raise UsageError("watches are not boosted, altered or reranked: leave out that option")

    def percolator_of(whole: WholeSnapshot) -> Percolator:
        return Percolator(whole, list(stored_watches(whole.root).values()), ranking)

    with index.read() as whole:
        percolator, settings = percolator_of(whole), whole.root.settings
    if not percolator.watches:
        raise UsageError("the index has no watches to filter by: add one with watch add")
    stream = read_given(settings, reading, records, sources)
    batches = live_batches if live or any(map(_is_pipe, sources)) else full_batches

    def matches(percolator: Percolator) -> Iterator[Match]:
        for batch in batches(stream):
            # A stream can run for days, so it holds no snapshot, and follows the index's changes.
            with index.read() as whole:
                if whole.version != percolator.version:
                    percolator = percolator_of(whole)
                documents = MemoryReader(whole.root, batch)
                found = percolator.matches(whole.reader, documents, documents.rows(), every_pair)
            titles = list(map(headline, batch))
            for place, watch, score in found:
                yield Match(watch.name, batch[place].id, score, titles[place])

    return matches(percolator)


def _is_pipe(source: FilePath) -> bool:
    return source == STANDARD_INPUT or not (Path(source).is_file() or Path(source).is_dir())


def full_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Batches of the greatest size. If the stream fails, the documents before that still come."""
    batch: list[Document] = []
    characters = 0
    try:
        for document in documents:
            batch.append(document)
            characters += len(document.text)
            if len(batch) >= BATCH or characters >= _CHARACTERS_IN_A_BATCH:
                yield batch
                batch, characters = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch


def live_batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """Batches of what came in while the last was scored: one document, or many in a rush."""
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
