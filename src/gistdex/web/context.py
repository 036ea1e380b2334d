"""What the routes of one app share, and the threads in which they search."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, Request
from starlette.types import Receive

from gistdex._util.deadline import Deadline
from gistdex.engine import Turn
from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.jobs import STOPPING, Jobs, Learner
from gistdex.web.protocol import Json
from gistdex.web.uploads.upload import Uploads

_QUICK_SECONDS = 0.1


class AppContext:
    def __init__(self, index: Index, name: str, access: Access, log_clicks: bool) -> None:
        self.index, self.name, self.access, self.log_clicks = index, name, access, log_clicks
        self.instance = os.urandom(8).hex()
        self.jobs, self.uploads = Jobs(), Uploads()
        self.learner = Learner(index, self.jobs)
        self.searches = Searches(access.search_seconds)

    def interrupt(self) -> None:
        """Ask all that is under way to end."""
        self.searches.interrupt()
        self.jobs.interrupt()

    def close(self) -> None:
        self.learner.stop()
        self.jobs.stop()
        self.searches.stop()
        for upload in self.uploads.all():
            upload.discard()


class Searches:
    """Threads for searches alone, so that writers who wait for the lock cannot take them all.

    The engine releases the interpreter's lock, so there is one for each core, and one more for
    while a slow search holds a thread.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._threads = ThreadPoolExecutor((os.cpu_count() or 1) + 1, "search")
        self._deadlines: set[Deadline] = set()

    async def answer(self, search: Callable[[], Any], receive: Receive) -> Json:
        """The search stops when its time is up, or when `receive` says that its client has left."""
        deadline, loop = Deadline(self._seconds), asyncio.get_running_loop()
        listening: list[asyncio.Task[None]] = []

        def search_in_time() -> Json:
            with deadline, Turn():
                return Json(search())

        async def cancel_on_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            deadline.cancel("the client has left")

        # Listening takes a task, which most searches are over too soon to be worth.
        timer = loop.call_later(
            _QUICK_SECONDS, lambda: listening.append(loop.create_task(cancel_on_disconnect()))
        )
        self._deadlines.add(deadline)
        try:
            return await loop.run_in_executor(self._threads, search_in_time)
        finally:
            self._deadlines.remove(deadline)
            timer.cancel()
            for task in listening:
                task.cancel()

    def interrupt(self) -> None:
        for deadline in self._deadlines:
            deadline.cancel(STOPPING)

    def stop(self) -> None:
        self._threads.shutdown()


def context_of(request: Request) -> AppContext:
    return request.app.state.context


async def searched(request: Request, find: Callable[[Index], Any]) -> Json:
    """Answer with what `find` returns, under the request's deadline."""
    context = context_of(request)
    return await context.searches.answer(lambda: find(context.index), request.receive)


async def _context(request: Request) -> AppContext:
    """FastAPI would hand a plain function to a thread."""
    return context_of(request)


Context = Annotated[AppContext, Depends(_context)]
