"""Searching. Each route but that of clicks applies the filter of the caller's token."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from gistdex.query import rules
from gistdex.search import hits as found
from gistdex.search import page
from gistdex.search.hits import Passage
from gistdex.web.access import Caller
from gistdex.web.context import AppContext, Context
from gistdex.web.protocol import Answer, Json, Parameters, Span, StrictRoute, Text, answer_with
from gistdex.web.routes import queries
from gistdex.web.routes.queries import searching

router = APIRouter(tags=["Search"], route_class=StrictRoute)

BY_KEYWORDS = "ranked by keywords alone, since these documents have not been learned yet"
_OF_ALL_DOCUMENTS = "score", "keyword", "semantic", "coverage"

Excerpt: Any = answer_with("Excerpt", text=str, highlights=list[Span])
Alteration: Any = answer_with("Alteration", **rules.Alteration.__annotations__)
FacetValue: Any = answer_with("FacetValue", value=str | float | bool, count=int)


class Hit(Answer):
    id: str
    score: float | None = None
    """This and the next three draw on every document, so a token with a filter gets none."""
    keyword: float | None = None
    semantic: float | None = None
    coverage: float | None = None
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
    path: str | None = None
    """The file that it came from. Only a client on the server's own machine is told."""
    copies: list[str] = Field([])
    """The ids of a repository's files that repeat it."""
    excerpt: Excerpt | None = None
    """The snippet with its line breaks, where the file has lines."""
    related: list[str] = Field([])
    """For a hit found by meaning: its words that the model ties to the query."""
    related_highlights: list[Span] = Field([])


class Highlighted(Hit):
    text_highlights: list[Span]
    """Every match in the document's text."""
    places: list[Passage]
    """Its best passages, best first."""


class Hits(Answer):
    hits: list[Hit]
    notices: list[str]
    """How the query was read or ranked, where that may be a surprise."""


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
    excluded: list[str]
    """What the query excluded with a minus sign or NOT."""
    nothing_relevant: bool
    """Whether the hits have so little of the query that they are unlikely to answer it."""


class RankedIds(Answer):
    ids: list[str]
    matches: int
    """How many of them are keyword matches."""
    notices: list[str]


class Click(Parameters):
    query: Text = Field(min_length=1, max_length=1000)
    id: Text
    position: int = Field(ge=1, le=1_000_000)
    """The hit's rank, from 1."""


@searching(router, "/search", queries.Search, Results)
def search(context: AppContext, caller: Caller, asked: queries.Search) -> dict[str, Any]:
    """The hits have the keys of `gistdex search --json`."""
    results, notices = _ranked(context, caller, asked)
    return {
        "hits": [_explained(hit, caller) for hit in results],
        "corrected": results.corrected,
        "alterations": results.alterations,
        "facets": {
            name: [{"value": value, "count": count} for value, count in values]
            for name, values in results.facets.items()
        },
        "ranges": results.ranges,
        "total": results.total,
        "missing": results.missing,
        "excluded": results.excluded,
        "nothing_relevant": results.nothing_relevant,
        "notices": notices,
    }


@searching(router, "/search/ids", queries.Ranked, RankedIds)
def search_ids(context: AppContext, caller: Caller, asked: queries.Ranked) -> dict[str, Any]:
    """The same ranking without snippets, which is quicker for many hits."""
    hits, notices = _ranked(context, caller, asked)
    matches = sum(hit.is_match for hit in hits)
    return {"ids": [hit.id for hit in hits], "matches": matches, "notices": notices}


@searching(router, "/search/matching", queries.Words, answer_with("Ids", ids=list[str]))
def matching(context: AppContext, caller: Caller, asked: queries.Words) -> dict[str, Any]:
    """The ids of all the documents that `total` counts, however many, unranked."""
    return {"ids": context.index.matching(asked.q, **asked.options(caller))}


@searching(router, "/highlights", queries.InDocument, Highlighted)
def highlight(context: AppContext, caller: Caller, asked: queries.InDocument) -> dict[str, Any]:
    """One document as a search would show it, with every match in its whole text."""
    hit = context.index.highlight(asked.id, asked.q, **asked.options(caller))
    return _explained(hit, caller) | {"text_highlights": hit.text_highlights, "places": hit.places}


@searching(
    router, "/complete", queries.Completion, answer_with("Completions", completions=list[str])
)
def complete(context: AppContext, caller: Caller, asked: queries.Completion) -> dict[str, Any]:
    """Words and phrases of the collection that finish `q`, likeliest first."""
    return {"completions": context.index.complete(asked.q, **asked.options(caller))}


@searching(router, "/similar", queries.Similar, Hits)
def similar(context: AppContext, caller: Caller, asked: queries.Similar) -> dict[str, Any]:
    """The documents most like one in the index."""
    hits = context.index.similar(asked.id, **asked.options(caller))
    shown = [_shown(hit, caller) for hit in hits]
    return {"hits": shown, "notices": _fallback(context, asked, hits)}


@router.post("/clicks", response_model=answer_with("Logged", logged=bool))
def log_click(context: Context, click: Click) -> Json:
    """Tell `gistdex tune` that a hit was opened. A server with `--no-clicks` keeps nothing."""
    if context.log_clicks:
        context.index.record_click(click.query, click.id, click.position)
    return Json({"logged": context.log_clicks})


def _ranked(
    context: AppContext, caller: Caller, asked: queries.Ranked
) -> tuple[page.Results, list[str]]:
    """The results, and all their notices."""
    model = context.access.rerank_model if asked.rerank else None
    results = context.index.search(asked.q, **asked.options(caller), rerank_model=model)
    is_ranked = asked.q.strip() and not asked.sort
    return results, results.notices + (_fallback(context, asked, results) if is_ranked else [])


def _fallback(context: AppContext, asked: queries.Page, hits: Sequence[found.Hit]) -> list[str]:
    """A notice, if meaning was asked for and played no part for want of learning."""
    if asked.mode == "keyword" or not asked.k or any(hit.semantic for hit in hits):
        return []
    return [BY_KEYWORDS] if context.index.needs_learning() else []


def _shown(hit: found.Hit, caller: Caller) -> dict[str, Any]:
    """As much of the hit as the caller may know."""
    answer = hit.to_dict()
    if caller.is_local and (path := hit.path):
        answer["path"] = path.encode(errors="replace").decode()
    if hit.copies:
        answer["copies"] = hit.copies
    if caller.within:  # Scores would tell how many hidden documents have a word.
        for key in _OF_ALL_DOCUMENTS:
            del answer[key]
    return answer


def _explained(hit: found.Hit, caller: Caller) -> dict[str, Any]:
    """The hit, with what a page needs in order to show why it was found."""
    answer = _shown(hit, caller)
    if "line" in answer["passage"]:
        answer["excerpt"] = hit.excerpt
    if not answer["is_match"] and hit.semantic is not None:
        answer |= {"related": hit.related, "related_highlights": hit.related_highlights}
    return answer
