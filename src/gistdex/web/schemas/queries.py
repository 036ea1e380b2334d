"""The parameters of searches. Each class adds its own to the library's keyword arguments."""

from contextlib import suppress
from typing import Any, Literal

import orjson
from pydantic import Field

from gistdex.errors import UsageError
from gistdex.web.access import Access
from gistdex.web.schemas.base import Request

MOST_HITS, DEEPEST_OFFSET, MOST_FACETS = 1_000, 10_000, 20


class Filtered(Request):
    where: str = ""
    """A filter, such as `year >= :first`."""
    params: str = ""
    """The filter's parameters as a JSON object, such as `{"first": 2015}`."""

    def filter(self) -> dict[str, Any]:
        try:
            parameters = orjson.loads(self.params or "{}")
        except orjson.JSONDecodeError:
            parameters = None
        if not isinstance(parameters, dict):
            raise UsageError('params is not a JSON object: write it like {"first": 2015}')
        return {"where": self.where.strip() or None, "params": parameters or None}

    def options(self) -> dict[str, Any]:
        return self.filter()


class Page(Filtered):
    k: int = Field(10, ge=0, le=MOST_HITS)
    offset: int = Field(0, ge=0, le=DEEPEST_OFFSET)
    mode: Literal["hybrid", "keyword", "semantic", ""] = "hybrid"
    boost: list[str] = Field([], max_length=MOST_FACETS)
    """A feature and its weight, such as `votes=0.2`; repeatable."""

    def options(self) -> dict[str, Any]:
        page = {"k": self.k, "offset": self.offset, "mode": self.mode or "hybrid"}
        return super().options() | page | {"boost": dict(map(_boost, self.boost)) or None}


class Words(Filtered):
    q: str = Field("", examples=["valve leak"])
    """Without words, the documents that pass the filter are listed."""
    plain: bool = False
    """Do not read quotes, +, -, AND, OR and the like as operators."""
    all_words: bool = False
    alter: bool = True
    """Correct spelling, and add acronyms and synonyms."""
    complete: bool = False
    """The last word may be unfinished, as while someone types."""

    def options(self) -> dict[str, Any]:
        own = self.model_dump(include={"all_words", "alter", "complete"})
        return super().options() | own | {"syntax": not self.plain}


class Ranked(Words, Page):
    sort: str = ""
    """Order all keyword matches by a field, such as `date:desc`."""
    collapse: str = ""
    """Keep only the best hit for each value of this field."""
    rerank: bool = False
    """Reorder the leading hits with a cross-encoder. It needs the extra `pretrained`."""

    def options(self) -> dict[str, Any]:
        own = self.model_dump(include={"sort", "collapse", "rerank"}, exclude_defaults=True)
        return super().options() | own

    def options_on(self, access: Access) -> dict[str, Any]:
        return self.options() | {"rerank_model": access.rerank_model if self.rerank else None}


class Search(Ranked):
    passages: bool = False
    """Rank passages, not documents."""
    facet: list[str] = Field([], max_length=MOST_FACETS)
    """A field whose values to count; repeatable."""


class InDocument(Words):
    id: str


class Similar(Page):
    id: str


class Completion(Filtered):
    q: str = Field(examples=["turbul"])
    k: int = Field(10, ge=0, le=100)


def _boost(text: str) -> tuple[str, float]:
    feature, _, weight = text.rpartition("=")
    if feature:
        with suppress(ValueError):
            return feature, float(weight)
    raise UsageError(f"boost takes a feature and its weight, such as votes=0.2, not {text!r}")
