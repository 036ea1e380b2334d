"""The checks that every request passes, and the headers that every response carries."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gistdex.web.access import Access
from gistdex.web.responses import Json, failure

# Trusted types make the browser refuse to parse any string as markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-cache"),
]
_JOIN = "/api/join"  # It only reads, but its rows are too many for a URL.


class Guard:
    """Plain ASGI middleware, which costs a search next to nothing."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._access.largest_request:
                raise HTTPException(413, self._too_large())
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self._refusal(scope) or self._app
        return await app(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope) -> Json | None:
        access, headers = self._access, Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if not access.knows_host(host):
            return failure(403, f"this server is not {host!r}: to be, it needs --allow-host NAME")
        is_invited = origin in access.origins
        if origin is not None and not (is_invited or access.knows_origin(origin, host)):
            message = f"pages from {origin!r} may not call this server: it needs --allow-origin"
            return failure(403, message)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        # The page itself holds no data, and has to load in order to ask for the token.
        if path.startswith("/api/"):
            if headers.get("sec-fetch-site") in ("cross-site", "same-site") and not is_invited:
                return failure(403, "other sites may not call this server: use its own page")
            if not access.accepts(headers.get("authorization", "")):
                message = "this server needs its token: send 'Authorization: Bearer TOKEN'"
                return failure(401, message, {"www-authenticate": "Bearer"})
        if access.read_only and scope["method"] not in ("GET", "HEAD") and path != _JOIN:
            return failure(403, "this server is read-only: start it without --read-only to write")
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > access.largest_request:
            return failure(413, self._too_large())
        return None

    def _too_large(self) -> str:
        return (
            f"the request is over the limit of {self._access.largest_request / 1e6:g} MB: "
            "send it in parts, use gistdex index, or raise --max-request"
        )
