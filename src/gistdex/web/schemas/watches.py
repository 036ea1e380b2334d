"""Watches and their matches."""

from typing import Literal

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Text


class NewWatch(Request):
    name: Text = Field(min_length=1, max_length=1000, examples=["leaks"])
    query: Text = Field("", examples=["valve leak"])
    like: list[Text] = Field([])
    """The ids of example documents."""
    where: Text | None = None
    threshold: float | None = None


class Draft(Request):
    query: str = Field("", examples=["valve leak"])
    like: list[str] = Field([])
    """An example document's id; repeatable."""
    where: str = ""
    threshold: float | None = None
    k: int = Field(20, ge=0, le=1000)


class WatchEdit(Request):
    new_name: Text | None = Field(None, min_length=1, max_length=1000)
    query: Text | None = None
    like: list[Text] | None = None
    where: Text | None = None
    """An empty one leaves the watch without a filter."""
    threshold: float | Literal["default"] | None = None
    rematch: bool = False
    """Drop the earlier matches that it would not make now."""


class Watch(Answer):
    name: str
    query: str
    like: list[str]
    where: str | None
    threshold: float
    chosen_threshold: float | None
    """Null if the threshold is the default one, which follows the collection."""
    would_match: int
    added: str


class Watches(Answer):
    watches: list[Watch]


class Scored(Answer):
    id: str
    score: float
    title: str


class Preview(Answer):
    threshold: float
    default_threshold: float
    would_match: int
    documents: int
    matches: list[Scored]
    near_misses: list[Scored]
    """The best of the documents that are under the threshold."""
    counts: list[tuple[float, int]]
    """Other thresholds, and how many documents would match at each."""


class Match(Scored):
    watch: str
    added: str


class Matches(Answer):
    matches: list[Match]
    total: int
