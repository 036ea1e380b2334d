"""Labelling documents, and the labels predicted for the rest."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from gistdex._util.progress import silent
from gistdex.tasks.classify import Estimate, Prediction, save_predictions
from gistdex.tasks.common.labels import LabelledDocument
from gistdex.web.context import Context
from gistdex.web.protocol import Answer, Json, Parameters, StrictRoute, Text, answer_with

router = APIRouter(tags=["Labels"], route_class=StrictRoute)

Count = Annotated[int, Query(ge=0, le=1000)]


class LabelKeys(Answer):
    keys: dict[str, int]
    """Each label's number, from 1, which never changes. Unused labels are included."""


class LabelCounts(LabelKeys):
    labels: dict[str, int]


class LabelNames(Parameters):
    names: list[Text] = Field(max_length=1000, examples=[["valves"]])


class NewLabels(Parameters):
    labels: dict[Text, list[Text]] = Field(examples=[{"t-1": ["valves"]}])
    """Each id's labels, in place of those that it has. An empty list takes them off."""


class Labelled(Answer):
    labelled: int
    before: dict[str, list[str]]
    """Post these to undo the change."""


class Relabelling(NewLabels):
    overwrite: bool = True
    """Whether to change documents that have labels already."""
    dry_run: bool = False
    """Only tell what would change."""


class Renaming(Parameters):
    old: Text
    new: Text | None
    """If it is a label already, the two are merged. Null removes the label."""


class LabelChanges(Parameters):
    """The answer to a change, and the request that undoes it."""

    before: dict[Text, list[Text]]
    """By id, the earlier labels of each document whose labels changed."""
    after: dict[Text, list[Text]]
    overwritten: list[Text] = Field([])
    """The ids of the documents that lost a label."""
    missing: list[Text] = Field([])
    """The ids that the index does not have."""
    skipped: list[Text] = Field([])
    """The ids that were left alone, so as not to overwrite their labels."""
    keys_before: dict[Text, int] = Field({})
    """The number that a renamed or removed label had."""
    keys_after: dict[Text, int] = Field({})
    field: None = None
    renames: int | None = None
    """How many renames there had been, so that an undo can follow the later ones."""


class Predictions(Answer):
    predictions: list[Prediction]
    total: int
    """How many documents have no label."""
    predicted: dict[str, int]
    """How many of them each label is predicted for."""


@router.get("/labels", response_model=LabelCounts)
def count_labels(context: Context) -> Json:
    """How many documents have each label, the commonest first."""
    return Json({"labels": context.index.labels(), "keys": context.index.label_keys()})


@router.get(
    "/labels/documents",
    response_model=answer_with("LabelledDocuments", documents=list[LabelledDocument]),
)
def list_labelled(
    context: Context,
    label: Annotated[str, Query(description="Only those that have this one.")] = "",
    k: Count = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """The documents that have labels. Those that were labelled last come first."""
    return Json({"documents": context.index.labelled(label or None, k=k, offset=offset)})


@router.post("/labels/keys", response_model=LabelKeys)
def create_labels(context: Context, new: LabelNames) -> Json:
    """Make labels that no document has yet. A name in another case means the existing label."""
    return Json({"keys": context.index.create_labels(*new.names)})


@router.post("/labels", response_model=Labelled)
def set_labels(context: Context, new: NewLabels) -> Json:
    """Replace the labels of some documents. An unknown id refuses the whole batch."""
    before = {id: context.index.get(id).labels for id in new.labels}
    return Json({"labelled": context.index.label(new.labels), "before": before})


@router.patch("/labels", response_model=LabelChanges)
def change_labels(context: Context, new: Relabelling) -> Json:
    """Set labels, pass over unknown ids, and tell what changed."""
    return Json(context.index.set_labels(**new.model_dump()))


@router.post("/labels/rename", response_model=LabelChanges)
def rename_label(context: Context, renaming: Renaming) -> Json:
    """Rename a label, merge it into another, or remove it."""
    return Json(context.index.rename_label(renaming.old, renaming.new))


@router.post("/labels/undo", response_model=LabelChanges)
def undo_labels(context: Context, changes: LabelChanges) -> Json:
    """Take changes back. Documents that were deleted or labelled again since are left alone."""
    return Json(context.index.undo_labels(changes.model_dump()))


@router.get("/suggestions", response_model=answer_with("Suggestions", suggestions=list[Prediction]))
def suggest(
    context: Context,
    skip: Annotated[list[str], Query(description="An id to pass over.", default_factory=list)],
    n: Count = 10,
) -> Json:
    """The documents most worth labelling next."""
    with context.jobs.track("suggest") as progress:
        return Json({"suggestions": context.index.suggest(n, skip=skip, progress=progress)})


@router.get("/estimate", response_model=answer_with("Quality", estimate=Estimate | None))
def estimate(context: Context) -> Json:
    """How good the predictions are, by cross-validation. Null if the labels cannot tell."""
    return Json({"estimate": context.index.classify(ids=[]).estimate})


@router.get("/predictions", response_model=Predictions)
def classify(
    context: Context,
    ids: Annotated[list[str], Query(alias="id", description="Only these.", default_factory=list)],
    k: Count = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """A page of the labels predicted for unlabelled documents."""
    # A few documents do not wait their turn behind the whole collection.
    with nullcontext(silent) if ids else context.jobs.track("classify") as progress:
        result = context.index.classify(ids=ids or None, progress=progress)
    page = result[offset : offset + k]
    return Json({"predictions": page, "total": len(result), "predicted": result.predicted})


@router.get(
    "/predictions.csv", response_class=Response, responses={200: {"content": {"text/csv": {}}}}
)
def download_predictions(context: Context) -> Response:
    """Every prediction, as `gistdex classify -o FILE.csv` writes it. No cell is a formula."""
    with context.jobs.track("classify") as progress, TemporaryDirectory() as folder:
        save_predictions(context.index.classify(progress=progress), path := Path(folder, "all.csv"))
        saved_as = {"content-disposition": 'attachment; filename="predictions.csv"'}
        return Response(path.read_bytes(), headers=saved_as, media_type="text/csv")
