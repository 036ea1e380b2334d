"""Serving the page's files."""

import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Request, Response

_STATIC = Path(__file__).parent / "static"
_VIEWER = Path(__file__).parents[1] / "tasks" / "map" / "viewer"
_VIEWS = ("", "map", "label", "watches", "index")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def page_routes() -> APIRouter:
    """A route for each file, so that no part of a request ever becomes a path."""
    files = {f"static/{file.relative_to(_STATIC).as_posix()}": file for file in _STATIC.rglob("*")}
    files |= {f"static/map/{file.name}": file for file in _VIEWER.iterdir()}
    # Without this hint, each level of imports costs a round trip.
    modules = [f"<{address}>; rel=modulepreload" for address in files if address.endswith(".js")]
    page = _sender(_STATIC / "index.html", link=", ".join(sorted(modules)))
    senders = dict.fromkeys(_VIEWS, page)
    senders |= {address: _sender(file) for address, file in files.items() if file.suffix in _TYPES}
    router = APIRouter()
    for address, sender in senders.items():
        router.add_route(f"/{address}", sender, methods=["GET"], include_in_schema=False)
    return router


def _sender(file: Path, **headers: str) -> Callable[[Request], Awaitable[Response]]:
    content = file.read_bytes()
    headers["etag"] = tag = f'W/"{hashlib.sha256(content).hexdigest()[:16]}"'

    async def send(request: Request) -> Response:
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return Response(content, headers=headers, media_type=_TYPES[file.suffix])

    return send
