"""What is computed over the whole collection: its map, clusters and vectors, and joins with it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from gistdex.tasks import join as joining
from gistdex.web.context import Context, searched
from gistdex.web.protocol import Json, Parameters, StrictRoute, Text, answer_with

router = APIRouter(tags=["Analysis"], route_class=StrictRoute)

MOST_ROWS = 1000

Cluster: Any = answer_with(
    "Cluster", number=int, name=str, words=list[str], size=int, ids=list[str]
)
Pair: Any = answer_with("Pair", **joining.Pair.__annotations__)


class Join(Parameters):
    rows: list[Text | dict[str, Any]] = Field(max_length=MOST_ROWS, examples=[["leaking valve"]])
    """Texts, or records whose title and text are searched for."""
    k: int = Field(1, ge=1, le=100)
    text: list[Text] | None = None
    """The records' keys that hold the text, if they are not the usual ones."""
    mode: Literal["hybrid", "keyword", "semantic"] = "hybrid"
    where: Text | None = None
    params: dict[str, Any] | None = None


@router.get("/map", response_model=dict[str, Any])
def draw_map(
    context: Context,
    colour: Literal["region", "label"] = "region",
    field: Annotated[str, Query(description="A field that takes the place of the labels.")] = "",
) -> Json:
    """`Map.to_dict()`: lists of `ids`, `titles`, `x`, `y` and `region`, the `regions`, and more."""
    with context.jobs.track("map") as progress:
        return Json(context.index.map(colour=colour, field=field or None, progress=progress))


@router.get("/clusters", response_model=answer_with("Clusters", clusters=list[Cluster]))
def find_clusters(
    context: Context,
    n: Annotated[int | None, Query(ge=1, le=1000, description="By default it is chosen.")] = None,
) -> Json:
    """Named groups of similar documents. In each, the most typical come first."""
    with context.jobs.track("clusters") as progress:
        return Json({"clusters": context.index.clusters(n, progress=progress)})


@router.get(
    "/vectors", response_model=answer_with("Vectors", ids=list[str], vectors=list[list[float]])
)
async def get_vectors(
    request: Request, ids: Annotated[list[str], Query(alias="id", description="Repeatable.")]
) -> Json:
    """The model's vectors of documents."""
    return await searched(
        request, lambda index: {"ids": ids, "vectors": index.vectors(ids).tolist()}
    )


@router.post("/join", response_model=answer_with("Pairs", pairs=list[Pair]))
async def join(request: Request, asked: Join) -> Json:
    """Each row's best matches. A row with none has one pair, whose `id` is null."""
    options = asked.model_dump(exclude={"rows"}, exclude_none=True)
    return await searched(request, lambda index: {"pairs": index.join(asked.rows, **options)})
