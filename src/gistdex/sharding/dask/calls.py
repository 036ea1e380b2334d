"""Calling Dask's workers directly, which is many times quicker than a task or `Client.run`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from distributed import Client
from distributed.core import ConnectionPool
from distributed.protocol.pickle import dumps, loads

from gistdex.sharding.dask.worker import OPERATION, Outcome, add_handler

_CONNECT_SECONDS = 2


class WorkerCalls:
    """Keeps connections open. The scheduler relays calls to workers that are out of reach."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._pool = client.sync(self._open_pool)
        self._with_handler: set[str] = set()
        self._unreachable: set[str] = set()

    def perform(self, tasks: Mapping[str, Sequence[Callable[[], Any]]]) -> dict[str, list[Outcome]]:
        """The tasks are by worker, and so are their outcomes. A lost worker is left out."""
        pickled = {address: dumps(own) for address, own in tasks.items()}
        replies = zip(tasks, self._client.sync(self._call_all, pickled), strict=True)
        return {address: loads(reply) for address, reply in replies if reply}

    def close(self) -> None:
        self._client.sync(self._pool.close)

    async def _open_pool(self) -> ConnectionPool:
        security = self._client.connection_args
        return await ConnectionPool(connection_args=security, timeout=_CONNECT_SECONDS)

    async def _call_all(self, tasks: Mapping[str, bytes]) -> list[bytes | None]:
        return await asyncio.gather(*map(self._call, tasks, tasks.values()))

    async def _call(self, address: str, tasks: bytes) -> bytes | None:
        reply = None
        try:
            if address not in self._with_handler:
                await self._send(address, "run", function=dumps(add_handler))
                self._with_handler.add(address)
            reply = await self._send(address, OPERATION, tasks=tasks)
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
