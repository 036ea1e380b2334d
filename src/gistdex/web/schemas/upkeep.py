"""The state of the index and of the server."""

from typing import Any

from pydantic import Field

from gistdex.web.jobs import Job
from gistdex.web.schemas.base import Answer, Request, Text


class Server(Answer):
    name: str
    read_only: bool
    log_clicks: bool
    largest_request: int
    has_token: bool
    languages: list[str]
    """Those that the index can be set to."""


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


class Status(Answer):
    version: str
    """It differs after any change to the index, by any process."""
    jobs: dict[str, Job]
    uploads: dict[str, int]
    """For each upload's id, a number that grows when it changes."""


class Language(Request):
    language: Text = Field(min_length=1, examples=["german"])
    """A name, or several with commas between them."""
