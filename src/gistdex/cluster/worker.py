"""What runs in a Dask worker: it holds shards open, and performs tasks on them."""

import asyncio
import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from distributed.protocol.pickle import dumps, loads

from gistdex._util.deadline import Deadline
from gistdex._util.log_capture import Notice, captured_notices
from gistdex._util.progress import notices
from gistdex.cluster.reader import Question
from gistdex.engine.plan import Statistics
from gistdex.errors import GistdexError
from gistdex.ingest.executor import Result
from gistdex.store.layout import Layout, OpenShards, require_model
from gistdex.store.reader import Reader
from gistdex.store.store import Store

OPERATION = "gistdex_perform"

_held: dict[Layout, OpenShards] = {}
"""They outlast the client that asked."""
_held_lock = threading.Lock()


@dataclass
class Outcome:
    notices: list[Notice]
    result: Any = None
    error: GistdexError | None = None


def perform(task: Callable[[], Any]) -> Outcome:
    """A user's mistake is an answer, and not a failure for the worker to log."""
    if notices.level != logging.INFO:  # Setting it visits each of Dask's many loggers.
        notices.setLevel(logging.INFO)
    with captured_notices() as captured:
        try:
            return Outcome(captured, task())
        except GistdexError as error:
            return Outcome(captured, error=error)


def on_store(layout: Layout, number: int, task: Callable[[Store], Result]) -> Result:
    return task(_held_shards(layout)[number])


def answer(
    layout: Layout,
    numbers: Sequence[int],
    model: int | None,
    question: Question,
    seconds: float | None,
) -> tuple[Statistics, Any]:
    """For some of the shards. `model` is the generation that encodes the queries, if any does."""
    held = _held_shards(layout)
    with Deadline(seconds), ExitStack() as stack:
        own = {number: stack.enter_context(held[number].read()) for number in numbers}
        for shard in own.values() if model else ():
            require_model(shard, model or 0)
        first = own[numbers[0]]
        reader = Reader.of(first, [*map(own.get, layout.numbers)], first.learned if model else None)
        return reader.totals, question(reader)


def add_handler(dask_worker: Any) -> None:
    """Lets the worker take `OPERATION`, whose messages skip Dask's own, slower serialisation."""
    dask_worker.handlers[OPERATION] = _perform_pickled


async def _perform_pickled(task: bytes) -> bytes:
    """Dask calls it in the worker's event loop, which must stay free."""
    return await asyncio.to_thread(lambda: dumps(perform(loads(task))))


def _held_shards(layout: Layout) -> OpenShards:
    with _held_lock:
        if layout not in _held or _held[layout].is_replaced:
            for other in list(_held):
                remade = other.root == layout.root and other.identity != layout.identity
                if remade or not other.root.exists():
                    _held.pop(other).close()
            _held[layout] = OpenShards(layout)
        return _held[layout]
