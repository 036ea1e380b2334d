"""What the routes of one app share."""

import os
from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Request

from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.work import Work


@dataclass(frozen=True)
class Site:
    index: Index
    name: str
    access: Access
    log_clicks: bool
    work: Work = field(default_factory=Work)
    searchers: CapacityLimiter = field(
        default_factory=lambda: CapacityLimiter(min(os.cpu_count() or 1, 8) + 1)
    )
    """Searches have threads of their own, so that writers who wait for the lock cannot take all."""


async def _site_of(request: Request) -> Site:
    return request.app.state.site


Here = Annotated[Site, Depends(_site_of)]
