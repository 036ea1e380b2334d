"""What is computed over the whole collection: its map, clusters and vectors, and joins with it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from pydantic import Field

from gistdex.index import Index
from gistdex.web.context import Context, searched
from gistdex.web.protocol import Answer, Json, Parameters, StrictRoute, Text

router = APIRouter(tags=["Analysis"], route_class=StrictRoute)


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


class Join(Parameters):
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


@router.get("/map", response_model=dict[str, Any])
def draw_map(
    context: Context,
    colour: Literal["region", "label"] = "region",
    field: Annotated[str, Query(description="A field that takes the place of the labels.")] = "",
) -> Json:
    """`Map.to_dict()`: lists of `ids`, `titles`, `x`, `y` and `region`, the `regions`, and more."""
    with context.jobs.track("map") as progress:
        drawn = context.index.map(colour=colour, field=field or None, progress=progress)
    return Json(drawn.to_dict())


@router.get("/clusters", response_model=Clusters)
def find_clusters(
    context: Context,
    n: Annotated[int | None, Query(ge=1, le=1000, description="By default it is chosen.")] = None,
) -> Json:
    """Named groups of similar documents."""
    with context.jobs.track("clusters") as progress:
        clusters = context.index.clusters(n, progress=progress)
    return Json({"clusters": [cluster.to_dict() for cluster in clusters]})


@router.get("/vectors", response_model=Vectors)
async def get_vectors(
    request: Request, ids: Annotated[list[str], Query(alias="id", description="Repeatable.")]
) -> Json:
    """The model's vectors of documents."""
    return await searched(
        request, lambda index: {"ids": ids, "vectors": index.vectors(ids).tolist()}
    )


@router.post("/join", response_model=Pairs)
async def join(request: Request, asked: Join) -> Json:
    """Each row's best matches in the index. A read-only server answers it too."""

    def find(index: Index) -> dict[str, Any]:
        options = asked.model_dump(exclude={"rows"}, exclude_none=True)
        return {"pairs": [pair.to_dict() for pair in index.join(asked.rows, **options)]}

    return await searched(request, find)
