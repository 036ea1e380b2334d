"""Running searches in threads, each with a deadline."""

import asyncio
import os
from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.types import Receive

from gistdex._util.deadline import Deadline
from gistdex.web.jobs import STOPPING

T = TypeVar("T")


class Searches:
    """They have threads of their own, so that writers who wait for the lock cannot take all."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._threads = CapacityLimiter(min(os.cpu_count() or 1, 8) + 1)
        self._deadlines: set[Deadline] = set()

    async def run(self, search: Callable[[], T], receive: Receive) -> T:
        """It is stopped when its time is up, or when `receive` says that its client has left."""
        deadline = Deadline(self._seconds)

        def search_in_time() -> T:
            with deadline:
                return search()

        async def cancel_on_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            deadline.cancel("the client has left")

        self._deadlines.add(deadline)
        listening = asyncio.create_task(cancel_on_disconnect())
        try:
            return await to_thread.run_sync(search_in_time, limiter=self._threads)
        finally:
            listening.cancel()
            self._deadlines.remove(deadline)

    def interrupt(self) -> None:
        for deadline in self._deadlines:
            deadline.cancel(STOPPING)
