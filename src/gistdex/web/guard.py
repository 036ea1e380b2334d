"""The checks that every request passes, and the headers that every response carries."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gistdex.errors import UsageError
from gistdex.web.access import Access, Caller, identify
from gistdex.web.protocol import failure, path_within_app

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

_SEARCHES = ["search", "search/ids", "search/matching", "similar", "complete", "highlights"]
OPEN_TO_FILTER_TOKENS = {
    *((method, f"/api/{name}") for name in _SEARCHES for method in ("GET", "POST")),
    ("GET", "/api/documents"),
}
"""The routes that apply `Caller.within`. Every other one refuses a token that has a filter."""
READING_POSTS = {f"/api/{name}" for name in [*_SEARCHES, "join", "watches/preview"]}
"""The POST routes that change nothing. What they ask can be too long for a URL."""
_LARGEST_FILTERED_REQUEST = 2_000_000


class Guard:
    """ASGI middleware that refuses a request, or else puts its `Caller` in ``scope["caller"]``."""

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
            self._check_size(received, scope["caller"])
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            scope["caller"] = self._admit(scope)
        except HTTPException as error:
            refusal = failure(error.status_code, error.detail, error.headers)
            return await refusal(scope, receive, send_with_headers)
        return await self._app(scope, receive_within_limit, send_with_headers)

    def _admit(self, scope: Scope) -> Caller:
        headers, method = dict(Headers(scope=scope).items()), scope["method"]
        path = path_within_app(scope)
        # The page itself holds no data, and has to load in order to ask for the token.
        has_data = path.startswith("/api/") or path == "/metrics"
        self._check_site(headers, has_data)
        address, _ = scope.get("client") or ("", 0)
        try:
            caller = identify(self._access, headers, address) if has_data else Caller()
        except UsageError as error:
            raise HTTPException(401, str(error), {"www-authenticate": "Bearer"}) from None
        if caller.within and (method, path) not in OPEN_TO_FILTER_TOKENS:
            raise HTTPException(403, "a token with a filter only searches, and reads documents")
        only_reads = method in ("GET", "HEAD") or (method == "POST" and path in READING_POSTS)
        if self._access.read_only and not only_reads:
            message = "this server is read-only: to write, serve an index without --read-only"
            raise HTTPException(403, message)
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length), caller)
        return caller

    def _check_site(self, headers: dict[str, str], has_data: bool) -> None:
        access, host, origin = self._access, headers.get("host", ""), headers.get("origin")
        if not access.knows_host(host):
            message = f"this server is not {host!r}: to be, it needs --allow-host NAME"
            raise HTTPException(403, message)
        if origin in access.origins:
            return
        if origin is not None and not access.knows_origin(origin, host):
            message = f"pages from {origin!r} may not call this server: it needs --allow-origin"
            raise HTTPException(403, message)
        if has_data and headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise HTTPException(403, "other sites may not call this server: use its own page")

    def _check_size(self, size: int, caller: Caller) -> None:
        limit, remedy = self._access.largest_request, ", use gistdex index, or raise --max-request"
        if caller.within:
            limit, remedy = min(limit, _LARGEST_FILTERED_REQUEST), ""
        if size > limit:
            message = f"the request is over the limit of {limit / 1e6:g} MB: send it in parts"
            raise HTTPException(413, message + remedy)
