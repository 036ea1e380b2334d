"""What the routes of one app share."""

import os
from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request

from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.jobs import Jobs


@dataclass(frozen=True)
class AppContext:
    index: Index
    name: str
    access: Access
    log_clicks: bool
    jobs: Jobs = field(default_factory=Jobs)
    searchers: CapacityLimiter = field(
        default_factory=lambda: CapacityLimiter(min(os.cpu_count() or 1, 8) + 1)
    )
    """Searches have threads of their own, so that writers who wait for the lock cannot take all."""


async def _context_of(request: Request) -> AppContext:
    return request.app.state.context


Context = Annotated[AppContext, Depends(_context_of)]
