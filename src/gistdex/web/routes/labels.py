"""Labelling documents, and the labels predicted for the rest."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Response

from gistdex.web.context import Context
from gistdex.web.responses import Json
from gistdex.web.schemas import labels as schemas

router = APIRouter(tags=["Labels"])

Count = Annotated[int, Query(ge=0, le=1000)]


@router.get("/labels", response_model=schemas.LabelCounts)
def count_labels(context: Context) -> Json:
    """How many documents have each label, the commonest first."""
    return Json({"labels": context.index.labels(), "keys": context.index.label_keys()})


@router.get("/labels/documents", response_model=schemas.LabelledDocuments)
def list_labelled(
    context: Context,
    label: Annotated[str, Query(description="Only those that have this one.")] = "",
    k: Count = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """The documents that have labels. Those that were labelled last come first."""
    found = context.index.labelled(label or None, k=k, offset=offset)
    return Json({"documents": [document.to_dict() for document in found]})


@router.post("/labels/keys", response_model=schemas.LabelKeys)
def create_labels(context: Context, new: schemas.LabelNames) -> Json:
    """Make labels that no document has yet. A name in another case means the existing label."""
    return Json({"keys": context.index.create_labels(*new.names)})


@router.post("/labels", response_model=schemas.Labelled)
def set_labels(context: Context, new: schemas.NewLabels) -> Json:
    """An unknown id refuses the whole batch."""
    before = {id: context.index.get(id).labels for id in new.labels}
    return Json({"labelled": context.index.label(new.labels), "before": before})


@router.patch("/labels", response_model=schemas.LabelChanges)
def change_labels(context: Context, new: schemas.Relabelling) -> Json:
    """Set labels, pass over unknown ids, and tell what changed."""
    changes = context.index.set_labels(new.labels, overwrite=new.overwrite, dry_run=new.dry_run)
    return Json(changes.to_dict())


@router.post("/labels/rename", response_model=schemas.LabelChanges)
def rename_label(context: Context, renaming: schemas.Renaming) -> Json:
    """Rename a label, merge it into another, or remove it."""
    return Json(context.index.rename_label(renaming.old, renaming.new).to_dict())


@router.post("/labels/undo", response_model=schemas.LabelChanges)
def undo_labels(context: Context, changes: schemas.Undo) -> Json:
    """Take changes back. Documents that were deleted or labelled again since are left alone."""
    return Json(context.index.undo_labels(changes.model_dump()).to_dict())


@router.get("/suggestions", response_model=schemas.Suggestions)
def suggest(
    context: Context,
    n: Count = 10,
    skip: Annotated[list[str] | None, Query(description="An id to pass over.")] = None,
) -> Json:
    """The documents most worth labelling next."""
    with context.jobs.track("suggest") as progress:
        return Json({"suggestions": context.index.suggest(n, skip=skip or (), progress=progress)})


@router.get("/estimate", response_model=schemas.Quality)
def estimate(context: Context) -> Json:
    """How good the predictions are, by cross-validation. Null while there are too few labels."""
    return Json({"estimate": context.index.classify(ids=[]).estimate})


@router.get("/predictions", response_model=schemas.Predictions)
def classify(context: Context, k: Count = 100, offset: Annotated[int, Query(ge=0)] = 0) -> Json:
    """A page of the labels predicted for unlabelled documents."""
    with context.jobs.track("classify") as progress:
        result = context.index.classify(progress=progress)
    page = result[offset : offset + k]
    return Json({"predictions": page, "total": len(result), "predicted": result.predicted})


@router.get(
    "/predictions.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def download_predictions(context: Context) -> Response:
    """Every prediction, as `gistdex classify -o FILE.csv` writes it. No cell is a formula."""
    from gistdex.tasks.classify.results import save_predictions

    with context.jobs.track("classify") as progress, TemporaryDirectory() as folder:
        save_predictions(context.index.classify(progress=progress), path := Path(folder, "all.csv"))
        saved_as = {"content-disposition": 'attachment; filename="predictions.csv"'}
        return Response(path.read_bytes(), headers=saved_as, media_type="text/csv")
