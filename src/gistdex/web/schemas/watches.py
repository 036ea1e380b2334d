"""Watches and their matches."""

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Text


class NewWatch(Request):
    name: Text = Field(min_length=1, max_length=1000, examples=["leaks"])
    query: Text = Field("", examples=["valve leak"])
    like: list[Text] = Field([])
    """The ids of example documents."""
    where: Text | None = None
    threshold: float | None = None


class Watch(Answer):
    name: str
    query: str
    like: list[str]
    where: str | None
    threshold: float
    would_match: int
    added: str


class Watches(Answer):
    watches: list[Watch]


class Match(Answer):
    watch: str
    id: str
    score: float
    title: str
    added: str


class Matches(Answer):
    matches: list[Match]
    total: int
