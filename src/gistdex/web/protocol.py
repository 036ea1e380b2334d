"""What all requests and answers share: their JSON, their strictness, and how a failure is told."""

from collections.abc import Callable, Coroutine, Iterable, Mapping
from typing import Annotated, Any, get_origin
from urllib.parse import parse_qsl

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, ConfigDict, create_model
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from gistdex._util.json import to_json
from gistdex.errors import GistdexError, LockedError, NotFoundError, StorageError

REFUSALS = GistdexError, HTTPException, RequestValidationError
_REMEDY = "/openapi.json describes each request"
_BODY_HEADERS, _EMPTY_BODIES = {b"content-length", b"transfer-encoding"}, (b"", b"null", b"{}")
# The first that fits. Only a fault of the disk or of a shard is no fault of the request.
_STATUSES = [(NotFoundError, 404), (LockedError, 409), (StorageError, 503), (GistdexError, 400)]


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which is no character and cannot be stored."""
    text.encode()
    return text


Text = Annotated[str, AfterValidator(_encodable)]
Span = tuple[int, int]
Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class Parameters(BaseModel):
    """A request's query or body. A misspelled key is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class Answer(BaseModel):
    """The description of an answer, for /openapi.json. A result's own dataclass serves as well."""

    model_config = ConfigDict(use_attribute_docstrings=True)


def answer_with(name: str, /, **keys: Any) -> Any:
    """An `Answer` whose keys, given with their types, need no explanation."""
    fields: Any = {key: (kind, ...) for key, kind in keys.items()}
    return create_model(name, __base__=Answer, **fields)


Failure, Removed = answer_with("Failure", message=str), answer_with("Removed", removed=str)


class Json(JSONResponse):
    """A route that returns one skips FastAPI's encoding, which takes longer than a search."""

    def render(self, content: Any) -> bytes:
        return to_json(content)


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> Json:
    # A message may quote the request, and JSON can spell surrogates that UTF-8 cannot.
    return Json({"message": message.encode(errors="backslashreplace").decode()}, status, headers)


async def refusal(request: Request, error: Any) -> Json:
    """The answer to a request that raised one of the `REFUSALS`."""
    if isinstance(error, GistdexError):
        return failure(next(n for kind, n in _STATUSES if isinstance(error, kind)), str(error))
    if isinstance(error, HTTPException):
        return failure(error.status_code, str(error.detail), error.headers)
    if isinstance(error.body, bytes):
        return failure(415, "the body has to be JSON: send 'Content-Type: application/json'")
    first = error.errors()[0]
    return failure(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}; {_REMEDY}")


class StrictRoute(APIRoute):
    """A route that refuses what FastAPI would ignore: an unknown or repeated name, and a body.

    It leaves the query in ``scope["query"]``, with a list for each name that may be repeated.
    """

    def get_route_handler(self) -> Handler:
        return self.strictly(super().get_route_handler())

    def strictly(self, handle: Handler) -> Handler:
        repeatable = self._query_names()

        async def check_and_handle(request: Request) -> Response:
            query = request.scope["query"] = {}
            for name, value in parse_qsl(request.scope["query_string"].decode("latin-1"), True):
                if name not in repeatable:
                    return failure(422, f"query.{name}: there is no such parameter; {_REMEDY}")
                if repeatable[name]:
                    query.setdefault(name, []).append(value)
                elif name in query:
                    return failure(422, f"query.{name}: it takes one value; {_REMEDY}")
                else:
                    query[name] = value
            has_body = not _BODY_HEADERS.isdisjoint(dict(request.scope["headers"]))
            if has_body and not self.body_field and await request.body() not in _EMPTY_BODIES:
                return failure(422, f"body: this route takes none; {_REMEDY}")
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


def path_within_app(scope: Scope) -> str:
    """The request's path as the router reads it: without the prefix that the app is mounted at."""
    path, root = scope["path"], scope.get("root_path", "")
    return path[len(root) :] if path.startswith(f"{root}/") else path


class Shortcut:
    """ASGI middleware that calls the GET routes of searches, whose endpoints take only a request.

    FastAPI's router and its dependencies would give the same answers, at twice the cost.
    """

    def __init__(self, app: ASGIApp, prefix: str, routes: Iterable[StrictRoute]) -> None:
        self._app = app
        self._routes = {
            prefix + route.path: (route, route.strictly(route.endpoint))
            for route in routes
            if route.methods == {"GET"}
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or (path := path_within_app(scope)) not in self._routes:
            return await self._app(scope, receive, send)
        scope["route"], handle = self._routes[path]
        request = Request(scope, receive)
        try:
            response = await handle(request)
        except REFUSALS as error:
            response = await refusal(request, error)
        return await response(scope, receive, send)
