"""Searches and their results."""

from typing import Any

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Span, Text


class Passage(Answer):
    text: str
    start: int
    end: int
    page: int | None = None
    heading: list[str] = Field([])
    """The headings above it, outermost first."""
    line: int | None = None
    anchor: str | None = None


class Excerpt(Answer):
    text: str
    highlights: list[Span]


class Hit(Answer):
    id: str
    score: float
    keyword: float
    semantic: float | None
    coverage: float
    """The share of the query's words that it has, weighted by rarity."""
    is_match: bool
    """Whether `total` counts it. Any other hit was found by meaning."""
    title: str
    title_highlights: list[Span]
    labels: list[str]
    fields: dict[str, Any]
    snippet: str
    """Plain text."""
    highlights: list[Span]
    """The start and end of each matching word in the snippet, in code points."""
    passage: Passage
    excerpt: Excerpt | None = None
    """The snippet with its line breaks, where the file has lines."""
    related: list[str] = Field([])
    """For a hit found by meaning: its words that the model ties to the query."""
    related_highlights: list[Span] = Field([])


class Highlighted(Hit):
    text_highlights: list[Span]
    """Every match in the document's text."""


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
    ranges: dict[str, tuple[float, float] | tuple[str, str]]
    """The least and greatest value of each number or date among the facets."""
    total: int
    """How many keyword matches pass the filter."""
    missing: list[str]
    """The query's words, as typed, that no document has."""
    nothing_relevant: bool
    """Whether the hits have so little of the query that they are unlikely to answer it."""
    notices: list[str]
    """How the query was read, where that may be a surprise."""


class Ids(Answer):
    ids: list[str]


class RankedIds(Ids):
    matches: int
    """How many of them are keyword matches."""


class Completions(Answer):
    completions: list[str]


class Click(Request):
    query: Text = Field(min_length=1, max_length=1000)
    id: Text
    position: int = Field(ge=1, le=1_000_000)
    """The hit's rank, from 1."""


class Logged(Answer):
    logged: bool
