"""Calling Dask's workers directly, which is many times quicker than a task or `Client.run`."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from typing import Any

from distributed import Client
from distributed.core import ConnectionPool
from distributed.protocol.pickle import dumps, loads

from gistdex._util.deadline import checkpoint
from gistdex.cluster.worker import OPERATION, Outcome, add_handler

_CONNECT_SECONDS, _DEADLINE_CHECK_SECONDS = 2, 0.05


class WorkerCalls:
    """Keeps connections open. The scheduler relays calls to workers that are out of reach."""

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
