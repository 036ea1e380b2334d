"""Searching."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from gistdex.index import Index
from gistdex.search.hits import Hit
from gistdex.web.context import Context, Search
from gistdex.web.responses import Json
from gistdex.web.schemas import queries
from gistdex.web.schemas import search as schemas

router = APIRouter(tags=["Search"])


@router.get("/search", response_model=schemas.Results)
async def search(run: Search, context: Context, asked: Annotated[queries.Search, Query()]) -> Json:
    """The hits have the keys of `gistdex search --json`."""

    def find(index: Index) -> dict[str, Any]:
        results = index.search(
            asked.q, passages=asked.passages, facets=asked.facet, **asked.options_on(context.access)
        )
        return {
            "hits": [_explained(hit) for hit in results],
            "corrected": results.corrected,
            "alterations": [alteration._asdict() for alteration in results.alterations],
            "facets": {
                name: [{"value": value, "count": count} for value, count in values]
                for name, values in results.facets.items()
            },
            "ranges": results.ranges,
            "total": results.total,
            "missing": results.missing,
            "nothing_relevant": results.nothing_relevant,
            "notices": results.notices,
        }

    return await run(find)


@router.get("/search/ids", response_model=schemas.RankedIds)
async def search_ids(
    run: Search, context: Context, asked: Annotated[queries.Ranked, Query()]
) -> Json:
    """The same ranking without snippets, which is quicker for many hits."""

    def find(index: Index) -> dict[str, Any]:
        hits = index.search(asked.q, **asked.options_on(context.access))
        return {"ids": [hit.id for hit in hits], "matches": sum(hit.is_match for hit in hits)}

    return await run(find)


@router.get("/search/matching", response_model=schemas.Ids)
async def matching(run: Search, asked: Annotated[queries.Words, Query()]) -> Json:
    """The ids of all the documents that `total` counts, however many, unranked."""
    return await run(lambda index: {"ids": index.matching(asked.q, **asked.options())})


@router.get("/highlights", response_model=schemas.Highlighted)
async def highlight(run: Search, asked: Annotated[queries.InDocument, Query()]) -> Json:
    """One document as a search would show it, with every match in its whole text."""

    def find(index: Index) -> dict[str, Any]:
        hit = index.highlight(asked.id, asked.q, **asked.options())
        return _explained(hit) | {"text_highlights": hit.text_highlights}

    return await run(find)


@router.get("/complete", response_model=schemas.Completions)
async def complete(run: Search, asked: Annotated[queries.Completion, Query()]) -> Json:
    """Words and phrases of the collection that finish `q`, likeliest first."""
    return await run(
        lambda index: {"completions": index.complete(asked.q, asked.k, **asked.filter())}
    )


@router.get("/similar", response_model=schemas.Hits)
async def similar(run: Search, asked: Annotated[queries.Similar, Query()]) -> Json:
    """The documents most like one in the index."""

    def find(index: Index) -> dict[str, Any]:
        return {"hits": [hit.to_dict() for hit in index.similar(asked.id, **asked.options())]}

    return await run(find)


@router.post("/clicks", response_model=schemas.Logged)
def log_click(context: Context, click: schemas.Click) -> Json:
    """Tell `gistdex tune` that a hit was opened. A server with `--no-clicks` keeps nothing."""
    if context.log_clicks:
        context.index.record_click(click.query, click.id, click.position)
    return Json({"logged": context.log_clicks})


def _explained(hit: Hit) -> dict[str, Any]:
    """With what a page needs in order to show why the hit was found."""
    answer = hit.to_dict()
    if hit.passage.line:
        answer["excerpt"] = hit.excerpt._asdict()
    if not hit.is_match and hit.semantic is not None:
        answer |= {"related": hit.related, "related_highlights": hit.related_highlights}
    return answer
