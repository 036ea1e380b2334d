"""Standing queries, and what they have matched."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field

from gistdex.tasks.watches.watch import Match, WatchPreview
from gistdex.web.access import Caller
from gistdex.web.context import AppContext, Context
from gistdex.web.protocol import Answer, Json, Parameters, Removed, StrictRoute, Text, answer_with
from gistdex.web.routes.queries import Names, searching

router = APIRouter(tags=["Watches"], route_class=StrictRoute)


class Definition(Parameters):
    query: Text = Field("", examples=["valve leak"])
    like: Names = Field([])
    """The ids of example documents."""
    where: Text | None = None
    threshold: float | None = None
    syntax: bool = True
    """Whether quotes and operators in the query count."""


class NewWatch(Definition):
    name: Text = Field(min_length=1, max_length=1000, examples=["leaks"])


class Draft(Definition):
    k: int = Field(20, ge=0, le=1000)


class WatchEdit(Parameters):
    new_name: Text | None = Field(None, min_length=1, max_length=1000)
    query: Text | None = None
    like: list[Text] | None = None
    where: Text | None = None
    """An empty one leaves the watch without a filter."""
    threshold: float | Literal["default"] | None = None
    syntax: bool | None = None
    rematch: bool = False
    """Judge its documents again with the present model, even if nothing changes."""


class Watch(Answer):
    name: str
    query: str
    syntax: bool
    like: list[str]
    where: str | None
    threshold: float
    chosen_threshold: float | None
    """Null if the threshold is the default one, which follows the collection."""
    would_match: int
    added: str


@router.get("/watches", response_model=answer_with("Watches", watches=list[Watch]))
def list_watches(context: Context) -> Json:
    return Json({"watches": context.index.watches()})


@router.post("/watches", response_model=Watch)
def add_watch(context: Context, new: NewWatch) -> Json:
    """Add a watch, or replace the one of that name. It needs a query, examples or a filter."""
    return Json(context.index.add_watch(**new.model_dump()))


@searching(router, "/watches/preview", Draft, WatchPreview)
def preview_watch(context: AppContext, caller: Caller, draft: Draft) -> dict[str, Any]:
    """What a watch would match among the documents so far. Nothing is stored."""
    return vars(context.index.preview_watch(**draft.model_dump()))


@router.patch("/watches", response_model=Watch)
def edit_watch(context: Context, name: str, edit: WatchEdit) -> Json:
    """Change a watch, which then lists what it matches now. What is not given stays."""
    return Json(context.index.edit_watch(name, **edit.model_dump()))


@router.delete("/watches", response_model=Removed)
def remove_watch(context: Context, name: str) -> Json:
    context.index.remove_watch(name)
    return Json({"removed": name})


@router.post("/watches/restore", response_model=Watch)
def restore_watch(context: Context, name: str) -> Json:
    """Bring back a watch that was removed in the last seven days, with its matches."""
    return Json(context.index.restore_watch(name))


@router.get("/matches", response_model=answer_with("Matches", matches=list[Match], total=int))
def list_matches(
    context: Context,
    name: Annotated[str, Query(description="Only this watch's.")] = "",
    since: Annotated[str, Query(description="A time in ISO 8601, or an age such as 7d.")] = "",
    k: Annotated[int, Query(ge=0, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """The documents that were added after a watch and that match it, newest first."""
    matches = context.index.watch_matches(name or None, since=since or None)
    return Json({"matches": matches[offset : offset + k], "total": len(matches)})
