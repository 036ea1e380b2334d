"""Standing queries, and what they have matched."""

from typing import Annotated

from fastapi import APIRouter, Query

from gistdex.web.context import Context, Search
from gistdex.web.responses import Json
from gistdex.web.schemas import watches as schemas
from gistdex.web.schemas.base import Removed

router = APIRouter(tags=["Watches"])


@router.get("/watches", response_model=schemas.Watches)
def list_watches(context: Context) -> Json:
    return Json({"watches": [watch.to_dict() for watch in context.index.watches()]})


@router.post("/watches", response_model=schemas.Watch)
def add_watch(context: Context, new: schemas.NewWatch) -> Json:
    """It needs a query, examples or a filter. It replaces any watch of the same name."""
    watch = context.index.add_watch(
        new.name, new.query, like=new.like, where=new.where, threshold=new.threshold
    )
    return Json(watch.to_dict())


@router.get("/watches/preview", response_model=schemas.Preview)
async def preview_watch(run: Search, draft: Annotated[schemas.Draft, Query()]) -> Json:
    """What a watch would match among the documents so far. Nothing is stored."""
    options = draft.model_dump()
    options["where"] = draft.where or None
    return await run(lambda index: index.preview_watch(**options).to_dict())


@router.patch("/watches", response_model=schemas.Watch)
def edit_watch(context: Context, name: str, edit: schemas.WatchEdit) -> Json:
    """Whatever is not given stays as it is. The watch keeps its matches."""
    return Json(context.index.edit_watch(name, **edit.model_dump()).to_dict())


@router.delete("/watches", response_model=Removed)
def remove_watch(context: Context, name: str) -> Json:
    context.index.remove_watch(name)
    return Json({"removed": name})


@router.post("/watches/restore", response_model=schemas.Watch)
def restore_watch(context: Context, name: str) -> Json:
    """Bring back a watch that was removed in the last seven days, with its matches."""
    return Json(context.index.restore_watch(name).to_dict())


@router.get("/matches", response_model=schemas.Matches)
def list_matches(
    context: Context,
    name: Annotated[str, Query(description="Only this watch's.")] = "",
    since: Annotated[str, Query(description="A time in ISO 8601, or an age such as 7d.")] = "",
    k: Annotated[int, Query(ge=0, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """The documents that were added after a watch and that match it, newest first."""
    matches = context.index.watch_matches(name or None, since=since or None)
    page = matches[offset : offset + k]
    return Json({"matches": [match.to_dict() for match in page], "total": len(matches)})
