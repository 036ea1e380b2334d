"""The routes, the page and the guard, put together."""

import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from fastapi import APIRouter, Depends, FastAPI, Request, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from gistdex.errors import GistdexError
from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.context import AppContext, searched
from gistdex.web.guard import Guard
from gistdex.web.monitoring import Metrics, Monitor
from gistdex.web.protocol import REFUSALS, Failure, Json, Shortcut, answer_with, failure, refusal
from gistdex.web.routes import analysis, documents, labels, search, upkeep, uploads, watches

_STATIC = Path(__file__).parent / "static"
_VIEWER = Path(__file__).parents[1] / "tasks" / "map" / "viewer"
_VIEWS = ("", "map", "label", "watches", "index")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
Health = answer_with("Health", status=str)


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


def _compressing(app: ASGIApp) -> ASGIApp:
    """Middleware for gzip that costs nothing where a client does not ask for compression."""
    compress = GZipMiddleware(app, minimum_size=2000, compresslevel=1)

    def choose(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        is_wanted = b"accept-encoding" in dict(scope.get("headers", ()))
        return (compress if is_wanted else app)(scope, receive, send)

    return choose


def create_app(
    index: Index,
    access: Access | None = None,
    *,
    name: str = "",
    log_clicks: bool = True,
    before_answer: Callable[[], str | None] | None = None,
) -> FastAPI:
    """An ASGI app for an open index, which the caller closes. The page shows `name`.

    `before_answer` is called before each request to the API is answered. If it returns a text,
    a search has that among its notices.
    """
    access = access or Access()
    context = AppContext(index, name, access, log_clicks and not access.read_only)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if not access.read_only:
            context.learner.wake()
        yield
        context.close()

    app = FastAPI(
        title="gistdex",
        version=version("gistdex"),
        summary="Search, label and watch the documents of one index.",
        lifespan=lifespan,
        default_response_class=Json,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": {"model": Failure, "description": "What is wrong, and the remedy"}},
        docs_url=None,  # Both pages load scripts from the internet.
        redoc_url=None,
    )
    app.state.context, metrics = context, Metrics(context)
    # The guard checks the token. This tells readers of the OpenAPI description about it.
    described = [Security(HTTPBearer(auto_error=False))] if access.token else []
    if before_answer:

        def catch_up(request: Request) -> None:
            request.scope["caveat"] = before_answer()

        described.append(Depends(catch_up))
    for routes in search, documents, uploads, labels, watches, analysis, upkeep:
        app.include_router(routes.router, prefix="/api", dependencies=described)

    @app.get("/healthz", response_model=Health, tags=["Index"])
    def health() -> Json:
        """Whether the index can be read. It needs no token."""
        len(index)
        return Json({"status": "ok"})

    @app.get("/readyz", response_model=Health, tags=["Index"])
    async def ready(request: Request) -> Json:
        """Whether a search is answered in time, by every shard; else 503. It needs no token."""
        try:
            await searched(request, lambda index: len(index.search("ready", 1, mode="keyword")))
        except GistdexError:
            return failure(503, "the index cannot be searched now")
        return Json({"status": "ready"})

    @app.get("/metrics", response_class=Response, tags=["Index"], dependencies=described)
    def read_metrics() -> Response:
        """Counts and times of requests, and the state of the index, in Prometheus' text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(page_routes())
    for kind in REFUSALS:
        app.add_exception_handler(kind, refusal)
    # A request meets these in the opposite order.
    if not before_answer:
        app.add_middleware(Shortcut, prefix="/api", routes=cast(Any, search.router.routes))
    app.add_middleware(_compressing)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Monitor, context=context, metrics=metrics)
    if access.origins:  # Outside the guard, so that such a page can read a refusal too.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=access.origins,
            allow_methods=["*"],
            allow_headers=["authorization"],
        )
    return app
