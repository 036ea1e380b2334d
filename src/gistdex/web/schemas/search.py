"""Searches and their results."""

from typing import Any

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Span, Text


class Passage(Answer):
    text: str
    start: int
    end: int
    page: int | None = None


class Hit(Answer):
    id: str
    score: float
    keyword: float
    semantic: float | None
    title: str
    labels: list[str]
    fields: dict[str, Any]
    snippet: str
    """Plain text."""
    highlights: list[Span]
    """The start and end of each matching word in the snippet, in code points."""
    passage: Passage
    related: list[str] = Field([])
    """For a hit found by meaning: its words that the model ties to the query."""
    related_highlights: list[Span] = Field([])


class Hits(Answer):
    hits: list[Hit]


class Alteration(Answer):
    kind: str
    original: str
    words: list[str]


class FacetValue(Answer):
    value: str | float | bool
    count: int


class Results(Hits):
    corrected: str | None
    """The query as it was searched, if its spelling was corrected."""
    alterations: list[Alteration]
    facets: dict[str, list[FacetValue]]
    total: int | None
    """How many keyword matches pass the filter. Counted only along with facets."""


class Ids(Answer):
    ids: list[str]


class Click(Request):
    query: Text = Field(min_length=1, max_length=1000)
    id: Text
    position: int = Field(ge=1, le=1_000_000)
    """The hit's rank, from 1."""


class Logged(Answer):
    logged: bool
