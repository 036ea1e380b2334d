"""What runs in a Dask worker, which holds shards open, and how a client calls it."""

import asyncio
import logging
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from distributed import Client
from distributed.core import ConnectionPool
from distributed.protocol.pickle import dumps, loads

from gistdex._util.deadline import Deadline, checkpoint
from gistdex._util.progress import Notice, captured_notices, notices
from gistdex.cluster.reader import Question
from gistdex.engine.plan import Statistics
from gistdex.errors import GistdexError
from gistdex.store.layout import Layout, OpenShards, Result, require_model
from gistdex.store.reader import Reader
from gistdex.store.store import Store

OPERATION = "gistdex_perform"

_held: dict[Layout, OpenShards] = {}
"""The shards that this worker holds open. They outlast the client that asked."""
_held_lock = threading.Lock()


@dataclass
class Outcome:
    """What a task sends back: its notices, and its result or its error."""

    notices: list[Notice]
    result: Any = None
    error: GistdexError | None = None


def perform(task: Callable[[], Any]) -> Outcome:
    """Run a task. A user's mistake is returned as its outcome, so the worker does not log it."""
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
    """Answer for some of the shards. `model` is the generation that encodes queries, if any."""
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


# Calling Dask's workers directly, which is many times quicker than a task or `Client.run`.


_CONNECT_SECONDS, _DEADLINE_CHECK_SECONDS = 2, 0.05


class WorkerCalls:
    """Calls workers over open connections. The scheduler relays calls to those out of reach."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pool = client.sync(self._open_pool)
        self._with_handler: set[str] = set()
        self._unreachable: set[str] = set()

    def perform(self, tasks: Mapping[str, Callable[[], Any]]) -> dict[str, Outcome]:
        """A task for each of some workers, and their outcomes. A lost worker is left out."""
        pickled = {address: dumps(task) for address, task in tasks.items()}
        calls = asyncio.run_coroutine_threadsafe(self._call_all(pickled), self._loop)
        try:
            while not wait([calls], _DEADLINE_CHECK_SECONDS).done:
                checkpoint()  # A worker that is paused neither answers nor fails.
        finally:
            calls.cancel()
        replies = zip(tasks, calls.result(), strict=True)
        return {address: loads(reply) for address, reply in replies if reply}

    def close(self) -> None:
        self._client.sync(self._pool.close)

    async def _open_pool(self) -> ConnectionPool:
        self._loop = asyncio.get_running_loop()
        security = self._client.connection_args
        return await ConnectionPool(connection_args=security, timeout=_CONNECT_SECONDS)

    async def _call_all(self, tasks: Mapping[str, bytes]) -> list[bytes | None]:
        return await asyncio.gather(*map(self._call, tasks, tasks.values()))

    async def _call(self, address: str, task: bytes) -> bytes | None:
        reply = None
        try:
            if address not in self._with_handler:
                await self._send(address, "run", function=dumps(add_handler))
                self._with_handler.add(address)
            reply = await self._send(address, OPERATION, task=task)
        except OSError:
            self._unreachable.add(address)
        if reply is None:  # The worker is lost, or a new one has its address.
            self._with_handler.discard(address)
        return reply

    async def _send(self, address: str, operation: str, **arguments: bytes) -> Any:
        if address not in self._unreachable:
            return await getattr(self._pool(address), operation)(**arguments)
        scheduler: Any = self._client.scheduler
        return await scheduler.proxy(worker=address, msg={"op": operation, **arguments})
