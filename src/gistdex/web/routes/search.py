"""Searching."""

from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Query
from pydantic import Field

from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.retrieval.options import RankingOptions
from gistdex.retrieval.results.hits import Hit
from gistdex.web.context import Context, Search
from gistdex.web.responses import Json
from gistdex.web.schemas import base
from gistdex.web.schemas import search as schemas

MOST_HITS, DEEPEST_OFFSET, MOST_FACETS = 1_000, 10_000, 20

router = APIRouter(tags=["Search"])


class Page(base.Request):
    k: int = Field(10, ge=0, le=MOST_HITS)
    offset: int = Field(0, ge=0, le=DEEPEST_OFFSET)
    mode: Literal["hybrid", "keyword", "semantic", ""] = "hybrid"
    where: str = ""
    """A filter, such as `year >= :first`."""
    params: str = ""
    """The filter's parameters as a JSON object, such as `{"first": 2015}`."""

    def ranking(self) -> RankingOptions:
        return {
            "mode": self.mode or "hybrid",
            "where": self.where or None,
            "params": _parameters(self.params) if self.params else None,
        }


class Words(Page):
    q: str = Field("", examples=["valve leak"])
    """Without words, the documents that pass the filter are listed."""
    plain: bool = False
    """Do not read quotes, +, -, AND, OR and the like as operators."""
    all_words: bool = False
    alter: bool = True
    """Correct spelling, and add acronyms and synonyms."""

    def ranking(self) -> RankingOptions:
        ranking = super().ranking()
        ranking.update({"syntax": not self.plain, "all_words": self.all_words, "alter": self.alter})
        return ranking


class FullSearch(Words):
    passages: bool = False
    """Rank passages, not documents."""
    facet: list[str] = Field([], max_length=MOST_FACETS)
    """A field whose values to count; repeatable."""


class Similar(Page):
    id: str


@router.get("/search", response_model=schemas.Results)
async def search(run: Search, asked: Annotated[FullSearch, Query()]) -> Json:
    """The hits have the keys of `gistdex search --json`."""

    def find(index: Index) -> dict[str, Any]:
        results = index.search(
            asked.q,
            asked.k,
            offset=asked.offset,
            passages=asked.passages,
            facets=asked.facet,
            **asked.ranking(),
        )
        return {
            "hits": [_explained(hit) for hit in results],
            "corrected": results.corrected,
            "alterations": [alteration._asdict() for alteration in results.alterations],
            "facets": {
                name: [{"value": value, "count": count} for value, count in values]
                for name, values in results.facets.items()
            },
            "total": results.total,
        }

    return await run(find)


@router.get("/search/ids", response_model=schemas.Ids)
async def search_ids(run: Search, asked: Annotated[Words, Query()]) -> Json:
    """The same ranking without snippets, which is quicker for many hits."""

    def find(index: Index) -> dict[str, Any]:
        hits = index.search(asked.q, asked.k, offset=asked.offset, **asked.ranking())
        return {"ids": [hit.id for hit in hits]}

    return await run(find)


@router.get("/similar", response_model=schemas.Hits)
async def similar(run: Search, asked: Annotated[Similar, Query()]) -> Json:
    """The documents most like one in the index."""

    def find(index: Index) -> dict[str, Any]:
        hits = index.similar(asked.id, asked.k, offset=asked.offset, **asked.ranking())
        return {"hits": [hit.to_dict() for hit in hits]}

    return await run(find)


@router.post("/clicks", response_model=schemas.Logged)
def log_click(context: Context, click: schemas.Click) -> Json:
    """Tell `gistdex tune` that a hit was opened. A server with `--no-clicks` keeps nothing."""
    if context.log_clicks:
        context.index.record_click(click.query, click.id, click.position)
    return Json({"logged": context.log_clicks})


def _explained(hit: Hit) -> dict[str, Any]:
    """Where no word of the query shows why a hit was found, related words do."""
    if hit.keyword or hit.semantic is None:
        return hit.to_dict()
    return hit.to_dict() | {"related": hit.related, "related_highlights": hit.related_highlights}


def _parameters(text: str) -> dict[str, Any]:
    try:
        parameters = orjson.loads(text)
    except orjson.JSONDecodeError:
        parameters = None
    if not isinstance(parameters, dict):
        raise UsageError('params is not a JSON object: write it like {"first": 2015}')
    return parameters
