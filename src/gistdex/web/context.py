"""What the routes of one app share."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, Request

from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.jobs import Jobs
from gistdex.web.responses import Json
from gistdex.web.searches import Searches
from gistdex.web.uploads.upload import Uploads

_RunSearch = Callable[[Callable[[Index], Any]], Awaitable[Json]]


class AppContext:
    def __init__(self, index: Index, name: str, access: Access, log_clicks: bool) -> None:
        self.index, self.name, self.access, self.log_clicks = index, name, access, log_clicks
        self.jobs, self.uploads = Jobs(), Uploads()
        self.searches = Searches(access.search_seconds)

    def interrupt(self) -> None:
        """Ask all that is under way to end."""
        self.searches.interrupt()
        self.jobs.interrupt()

    def close(self) -> None:
        self.jobs.stop()
        for upload in self.uploads.all():
            upload.discard()


async def _context_of(request: Request) -> AppContext:
    return request.app.state.context


async def _search_runner(request: Request) -> _RunSearch:
    context: AppContext = request.app.state.context
    return lambda find: context.searches.run(lambda: Json(find(context.index)), request.receive)


Context = Annotated[AppContext, Depends(_context_of)]

Search = Annotated[_RunSearch, Depends(_search_runner)]
"""Answers with what a function of the index returns, under this request's deadline."""
