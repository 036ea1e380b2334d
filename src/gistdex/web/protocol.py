"""What all requests and answers share: their JSON, their strictness, and how a failure is told."""

from collections import Counter
from collections.abc import Callable, Coroutine, Mapping
from typing import Annotated, Any, get_origin

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, ConfigDict
from starlette.exceptions import HTTPException

from gistdex.errors import GistdexError, LockedError, NotFoundError, StorageError

# The first that fits. Only a fault of the disk or of a shard is no fault of the request.
_STATUSES = [(NotFoundError, 404), (LockedError, 409), (StorageError, 503), (GistdexError, 400)]


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character and cannot be stored."""
    text.encode()
    return text


Text = Annotated[str, AfterValidator(_encodable)]
Span = tuple[int, int]


class Parameters(BaseModel):
    """A misspelled key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Answer(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Failure(Answer):
    message: str


class Removed(Answer):
    removed: str


class StrictRoute(APIRoute):
    """A route that refuses what FastAPI would ignore: an unknown or repeated name, and a body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, repeatable = super().get_route_handler(), self._query_names()
        remedy = "/openapi.json describes each request"

        async def check_and_handle(request: Request) -> Response:
            for name, times in Counter(
                name for name, _ in request.query_params.multi_items()
            ).items():
                if name not in repeatable:
                    return failure(422, f"query.{name}: there is no such parameter; {remedy}")
                if times > 1 and not repeatable[name]:
                    return failure(422, f"query.{name}: it takes one value; {remedy}")
            if not self.body_field and await request.body() not in (b"", b"null", b"{}"):
                return failure(422, f"body: this route takes none; {remedy}")
            return await handle(request)

        return check_and_handle

    def _query_names(self) -> dict[str, bool]:
        """The names that the query may have, and whether each may be repeated."""
        types: dict[str, Any] = {}
        for parameter in self.dependant.query_params:
            kind = parameter.field_info.annotation
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                types |= {name: field.annotation for name, field in kind.model_fields.items()}
            else:
                types[parameter.alias] = kind
        described = (self.openapi_extra or {}).get("parameters", [])
        names = {one["name"]: one["schema"].get("type") == "array" for one in described}
        return names | {name: get_origin(kind) is list for name, kind in types.items()}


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
