"""Clusters, vectors and joins."""

from typing import Any, Literal

from pydantic import Field

from gistdex.web.schemas.base import Answer, Request, Text

MOST_ROWS = 1000


class Cluster(Answer):
    number: int
    name: str
    words: list[str]
    size: int
    ids: list[str]
    """The most typical come first."""


class Clusters(Answer):
    clusters: list[Cluster]


class Vectors(Answer):
    ids: list[str]
    vectors: list[list[float]]


class Join(Request):
    rows: list[Text | dict[str, Any]] = Field(max_length=MOST_ROWS, examples=[["leaking valve"]])
    """Texts, or records whose title and text are searched for."""
    k: int = Field(1, ge=1, le=100)
    text: list[Text] | None = None
    """The records' keys that hold the text, if they are not the usual ones."""
    mode: Literal["hybrid", "keyword", "semantic"] = "hybrid"
    where: Text | None = None
    params: dict[str, Any] | None = None


class Pair(Answer):
    row: int
    row_id: str
    query: str
    rank: int | None
    id: str | None
    """Null for a row that has no match."""
    score: float | None


class Pairs(Answer):
    pairs: list[Pair]
