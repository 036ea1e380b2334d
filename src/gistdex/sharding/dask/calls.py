"""Calling Dask's workers directly, which is many times quicker than a task or `Client.run`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from distributed import Client
from distributed.core import ConnectionPool, clean_exception
from distributed.protocol.pickle import dumps, loads

from gistdex.sharding.dask.worker import Outcome, perform_all

_CONNECT_SECONDS = 2

Tasks = Sequence[Callable[[], Any]]


class WorkerCalls:
    """Keeps connections open. The scheduler relays calls to workers that are out of reach."""

    def __init__(self, client: Client) -> None:
        self._client, self._function = client, dumps(perform_all)
        self._pool = client.sync(self._open_pool)
        self._unreachable: set[str] = set()

    def perform(self, tasks: Mapping[str, Tasks]) -> dict[str, list[Outcome]]:
        """The tasks are by worker, and so are their outcomes. A lost worker is left out."""
        pickled = {address: dumps((own,)) for address, own in tasks.items()}
        replies = zip(tasks, self._client.sync(self._call_all, pickled), strict=True)
        return {address: _outcomes(reply) for address, reply in replies if reply}

    def close(self) -> None:
        self._client.sync(self._pool.close)

    async def _open_pool(self) -> ConnectionPool:
        security = self._client.connection_args
        return await ConnectionPool(connection_args=security, timeout=_CONNECT_SECONDS)

    async def _call_all(self, arguments: Mapping[str, bytes]) -> list[dict[str, Any] | None]:
        return await asyncio.gather(*map(self._call, arguments, arguments.values()))

    async def _call(self, address: str, arguments: bytes) -> dict[str, Any] | None:
        message = {"function": self._function, "args": arguments}
        try:
            if address in self._unreachable:
                scheduler: Any = self._client.scheduler
                return await scheduler.proxy(worker=address, msg={"op": "run", **message})
            return await self._pool(address).run(**message)
        except OSError:
            self._unreachable.add(address)
            return None


def _outcomes(reply: dict[str, Any]) -> list[Outcome]:
    if reply["status"] != "OK":
        _, error, traceback = clean_exception(**reply)
        raise (error or RuntimeError(reply["exception_text"])).with_traceback(traceback)
    return loads(reply["result"])
