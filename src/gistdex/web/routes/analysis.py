"""What is computed over the whole collection: its map, clusters and vectors, and joins with it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query

from gistdex.index import Index
from gistdex.web.context import Context, Search
from gistdex.web.responses import Json
from gistdex.web.schemas import analysis as schemas

router = APIRouter(tags=["Analysis"])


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


@router.get("/clusters", response_model=schemas.Clusters)
def find_clusters(
    context: Context,
    n: Annotated[int | None, Query(ge=1, le=1000, description="By default it is chosen.")] = None,
) -> Json:
    """Named groups of similar documents."""
    with context.jobs.track("clusters") as progress:
        clusters = context.index.clusters(n, progress=progress)
    return Json({"clusters": [cluster.to_dict() for cluster in clusters]})


@router.get("/vectors", response_model=schemas.Vectors)
async def get_vectors(
    run: Search, ids: Annotated[list[str], Query(alias="id", description="Repeatable.")]
) -> Json:
    """The model's vectors of documents."""
    return await run(lambda index: {"ids": ids, "vectors": index.vectors(ids).tolist()})


@router.post("/join", response_model=schemas.Pairs)
async def join(run: Search, asked: schemas.Join) -> Json:
    """Each row's best matches in the index. A read-only server answers it too."""

    def find(index: Index) -> dict[str, Any]:
        options = asked.model_dump(exclude={"rows"}, exclude_none=True)
        return {"pairs": [pair.to_dict() for pair in index.join(asked.rows, **options)]}

    return await run(find)
