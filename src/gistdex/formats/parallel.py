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
    items, seconds = iter(items), 0.0
    for item in items:
        start = time.perf_counter()
        outcomes = _outcomes(item, reading)
        seconds += time.perf_counter() - start
        yield from outcomes
        if seconds > SECONDS_BEFORE_WORKERS:
            if can_start_workers():
                yield from _in_workers(items, reading)
            seconds = 0.0  # If any items are left, this process parses them too.


def _in_workers(items: Iterator[Any], reading: Reading) -> Iterator[Any]:
    from loky import cpu_count

    pool = start_workers(count := min(cpu_count(), _MOST_WORKERS))
    sent: deque[tuple[list[Any], Future[list[Any]]]] = deque()
    batch: list[Any] = []
    try:
        for batch, local in _batches(items):
            if batch:
                sent.append((batch, pool.submit(_run, batch, reading)))
            # Only a few batches are ever held, and an open file waits for all that came before it.
            while len(sent) > (0 if local else 3 * count):
                yield from sent[0][1].result()
                sent.popleft()
            yield from _outcomes(local, reading) if local else ()
        for _, future in sent:
            yield from future.result()
    except BrokenExecutor as error:
        names = [item.entry.name for own in (*(b for b, _ in sent), batch) for item in own]
        raise InputError(
            f"a parser crashed or ran out of memory on a file from {names[0]} to {names[-1]}: "
            "leave that file out with --exclude"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _batches(items: Iterable[Any]) -> Iterator[tuple[list[Any], Opened | None]]:
    """Items for a worker, each time with any table or huge file that this process reads next."""
    batch, size = [], 0
    for item in items:
        is_open = isinstance(item, Opened)
        stays = is_open and (_is_table(item) or item.file.live or item.file.size > _LARGEST_SENT)
        if not stays:
            batch.append(job := _job(item) if is_open else item)
            size += len(job.content) if isinstance(job, _Job) else 0
        if stays or len(batch) >= _FILES_IN_A_BATCH or size >= _BYTES_IN_A_BATCH:
            yield batch, item if stays else None
            batch, size = [], 0
    yield batch, None


def _is_table(opened: Opened) -> bool:
    return opened.kind in (detection.ROWS, detection.TREC)


def _outcomes(item: Any, reading: Reading) -> list[Any]:
    if isinstance(item, _Job):
        with open_bytes(item.content, item.encoding, item.entry.name, item.allowance) as file:
            return parse(Opened(item.entry, file, item.kind), reading)
    return parse(item, reading) if isinstance(item, Opened) and not _is_table(item) else [item]


def _job(opened: Opened) -> Any:
    entry, file, kind = opened
    try:
        with file.parsed_as("a document"):
            return _Job(entry, kind, file.seekable().read(), file.encoding, file.allowance)
    except InputError as error:
        return failure(entry, error)


def _run(batch: list[Any], reading: Reading) -> list[Any]:
    return [outcome for item in batch for outcome in _outcomes(item, reading)]
