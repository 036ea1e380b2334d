"""JSON responses, and how each kind of failure becomes one."""

from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from gistdex.errors import GistdexError, LockedError, NotFoundError, StorageError

# The first that fits. Only a fault of the disk or of a shard is no fault of the request.
_STATUSES = [(NotFoundError, 404), (LockedError, 409), (StorageError, 503), (GistdexError, 400)]


class Json(JSONResponse):
    """A route that returns one skips FastAPI's encoding, which takes longer than a search."""

    def render(self, content: Any) -> bytes:
        return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Json:
    # A message may quote the request, and JSON can spell surrogates that UTF-8 cannot.
    return Json({"message": message.encode(errors="backslashreplace").decode()}, status, headers)


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(GistdexError)
    async def refused(request: Request, error: GistdexError) -> Json:
        return failure(next(n for kind, n in _STATUSES if isinstance(error, kind)), str(error))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Json:
        return failure(error.status_code, str(error.detail), error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Json:
        if isinstance(error.body, bytes):
            return failure(415, "the body has to be JSON: send 'Content-Type: application/json'")
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return failure(422, f"{place}: {first['msg']}; /openapi.json describes each request")
