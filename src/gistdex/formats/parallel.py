"""Parsing files on all cores, with the results in the order of the files.

The parsers hold the interpreter's lock, so the workers are processes. Those take a moment to start,
and so are started only once parsing has taken as long.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from typing import Any, NamedTuple

from gistdex._util.processes import can_start_workers, start_workers
from gistdex.errors import InputError
from gistdex.formats import detection
from gistdex.formats.files import Entry, Opened, failure, parse
from gistdex.formats.opening import Allowance, open_bytes
from gistdex.formats.options import Reading

SECONDS_BEFORE_WORKERS = 0.5
_FILES_IN_A_BATCH, _BYTES_IN_A_BATCH = 200, 1_000_000
_LARGEST_SENT = 32_000_000
_MOST_WORKERS = 16


class _Job(NamedTuple):
    entry: Entry
    kind: str
    content: bytes
    encoding: str | None
    allowance: Allowance


def parsed(items: Iterable[Any], reading: Reading) -> Iterator[Any]:
    """Replaces each open file by what it is parsed to. Tables and other items pass through."""
    workers, seconds = None, 0.0
    try:
        for item in items:
            is_open = isinstance(item, Opened)
            is_table = is_open and item.kind in (detection.ROWS, detection.TREC)
            if workers:
                if not is_open or (not is_table and _is_small(item)):
                    yield from workers.take(item)
                    continue
                yield from workers.finish()
            if not is_open or is_table:
                yield item
                continue
            start = time.perf_counter()
            outcomes = parse(item, reading)
            seconds += time.perf_counter() - start
            yield from outcomes
            if not workers and seconds > SECONDS_BEFORE_WORKERS and can_start_workers():
                workers = _Workers(reading)
        if workers:
            yield from workers.finish()
    finally:
        if workers:
            workers.close()


class _Workers:
    def __init__(self, reading: Reading) -> None:
        from loky import cpu_count

        self._reading = reading
        self._count = min(cpu_count(), _MOST_WORKERS)
        self._pool = start_workers(self._count)
        self._batch: list[Any] = []
        self._bytes = 0
        self._sent: deque[tuple[list[Any], Future[list[list[Any]]]]] = deque()

    def take(self, item: Any) -> Iterator[Any]:
        """Yields earlier results, so that only a few batches are ever held."""
        if isinstance(item, Opened):
            item = _job(item)
            self._bytes += len(item.content) if isinstance(item, _Job) else 0
        self._batch.append(item)
        if len(self._batch) >= _FILES_IN_A_BATCH or self._bytes >= _BYTES_IN_A_BATCH:
            self._send()
            if len(self._sent) > 3 * self._count:
                yield from self._receive()

    def finish(self) -> Iterator[Any]:
        self._send()
        while self._sent:
            yield from self._receive()

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _send(self) -> None:
        if self._batch:
            jobs = [item for item in self._batch if isinstance(item, _Job)]
            try:
                self._sent.append((self._batch, self._pool.submit(_run, jobs, self._reading)))
            except BrokenExecutor as error:
                raise self._crash() from error
            self._batch, self._bytes = [], 0

    def _receive(self) -> Iterator[Any]:
        batch, future = self._sent[0]
        try:
            outcomes = iter(future.result())
        except BrokenExecutor as error:
            raise self._crash() from error
        self._sent.popleft()
        for item in batch:
            yield from next(outcomes) if isinstance(item, _Job) else [item]

    def _crash(self) -> InputError:
        batches = [*(batch for batch, _ in self._sent), self._batch]
        names = [item.entry.name for batch in batches for item in batch if isinstance(item, _Job)]
        return InputError(
            f"a parser crashed or ran out of memory on a file from {names[0]} to {names[-1]}: "
            "leave that file out with --exclude"
        )


def _is_small(opened: Opened) -> bool:
    return opened.file.size is not None and opened.file.size <= _LARGEST_SENT


def _job(opened: Opened) -> Any:
    entry, file, kind = opened
    try:
        with file.parsed_as("a document"):
            content = file.seekable().read()
    except InputError as error:
        return failure(entry, error)
    return _Job(entry, kind, content, file.encoding, file.allowance)


def _run(jobs: list[_Job], reading: Reading) -> list[list[Any]]:
    outcomes = []
    for entry, kind, content, encoding, allowance in jobs:
        with open_bytes(content, encoding, entry.name, allowance) as file:
            outcomes.append(parse(Opened(entry, file, kind), reading))
    return outcomes
