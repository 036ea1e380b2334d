"""The routes, the page and the guard, put together."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer

from gistdex.index import Index
from gistdex.web.access import Access
from gistdex.web.context import AppContext
from gistdex.web.guard import Guard
from gistdex.web.responses import Json, handle_failures
from gistdex.web.routes import documents, labels, search, upkeep, watches
from gistdex.web.schemas import Failure, Health

_STATIC = Path(__file__).parent / "static"
_VIEWER = Path(__file__).parents[1] / "tasks" / "map" / "viewer"
_VIEWS = ("", "map", "label", "watches", "index")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    index: Index, access: Access | None = None, *, name: str = "", log_clicks: bool = True
) -> FastAPI:
    """An ASGI app for an open index, which the caller closes. The page shows `name`."""
    access = access or Access()
    context = AppContext(index, name, access, log_clicks and not access.read_only)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        context.jobs.stop()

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
    app.state.context = context
    # The guard checks the token. This tells readers of the OpenAPI description about it.
    described = [Security(HTTPBearer(auto_error=False))] if access.token else []
    for routes in search, documents, labels, watches, upkeep:
        app.include_router(routes.router, prefix="/api", dependencies=described)

    @app.get("/healthz", response_model=Health, tags=["Index"])
    def health() -> Json:
        """Whether the index can be read. It needs no token."""
        len(index)
        return Json({"status": "ok"})

    app.include_router(_page_routes())
    handle_failures(app)
    app.add_middleware(Guard, access=access)
    return app


def _page_routes() -> APIRouter:
    """A route for each file, so that no part of a request ever becomes a path."""
    files = {f"/{view}": _STATIC / "index.html" for view in _VIEWS}
    files |= {
        f"/static/{file.relative_to(_STATIC).as_posix()}": file for file in _STATIC.rglob("*")
    }
    files |= {f"/static/map/{file.name}": file for file in _VIEWER.iterdir()}
    router = APIRouter()
    for address, file in files.items():
        if file.suffix in _TYPES:
            router.add_route(address, _sender(file), methods=["GET"], include_in_schema=False)
    return router


def _sender(file: Path) -> Callable[[Request], FileResponse]:
    return lambda request: FileResponse(file, media_type=_TYPES[file.suffix])
