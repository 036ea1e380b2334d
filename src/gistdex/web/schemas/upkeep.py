"""The state of the index and of the server."""

from typing import Any

from gistdex.web.schemas.base import Answer


class Server(Answer):
    name: str
    read_only: bool
    log_clicks: bool
    largest_request: int


class Info(Answer):
    documents: int
    passages: int
    language: str | None
    model: str | None
    code_bytes: int
    vocabulary: int
    settings: dict[str, Any]
    types: dict[str, str]
    format: int
    bytes: dict[str, int]
    shards: int | None = None
    server: Server
