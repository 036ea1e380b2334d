"""Labelling documents, and the labels predicted for the rest."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from gistdex._util.progress import silent
from gistdex.web.context import Context
from gistdex.web.protocol import Answer, Json, Parameters, StrictRoute, Text

router = APIRouter(tags=["Labels"], route_class=StrictRoute)

Count = Annotated[int, Query(ge=0, le=1000)]


class LabelKeys(Answer):
    keys: dict[str, int]
    """Each label's number, from 1, which never changes. Unused labels are included."""


class LabelCounts(LabelKeys):
    labels: dict[str, int]


class LabelNames(Parameters):
    names: list[Text] = Field(max_length=1000, examples=[["valves"]])


class LabelledDocument(Answer):
    id: str
    title: str
    labels: list[str]
    from_source: bool
    """Whether the labels came with the document."""


class LabelledDocuments(Answer):
    documents: list[LabelledDocument]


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


class Undo(Parameters):
    """The answer to a change."""

    before: dict[Text, list[Text]]
    after: dict[Text, list[Text]]
    keys_before: dict[Text, int] = Field({})
    keys_after: dict[Text, int] = Field({})
    overwritten: list[Text] = Field([])
    missing: list[Text] = Field([])
    skipped: list[Text] = Field([])
    field: None = None
    renames: int | None = None


class LabelChanges(Answer):
    before: dict[str, list[str]]
    """By id, the earlier labels of each document whose labels changed."""
    after: dict[str, list[str]]
    overwritten: list[str]
    """The ids of the documents that lost a label."""
    missing: list[str]
    """The ids that the index does not have."""
    skipped: list[str]
    """The ids that were left alone, so as not to overwrite their labels."""
    keys_before: dict[str, int]
    """The number that a renamed or removed label had."""
    keys_after: dict[str, int]
    renames: int | None
    """How many renames there had been, so that an undo can follow the later ones."""


class Prediction(Answer):
    id: str
    title: str
    labels: list[str]
    scores: dict[str, float]


class Suggestions(Answer):
    suggestions: list[Prediction]


class Estimate(Answer):
    measure: str
    value: float
    margin: float
    documents: int


class Quality(Answer):
    estimate: Estimate | None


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


@router.get("/labels/documents", response_model=LabelledDocuments)
def list_labelled(
    context: Context,
    label: Annotated[str, Query(description="Only those that have this one.")] = "",
    k: Count = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Json:
    """The documents that have labels. Those that were labelled last come first."""
    found = context.index.labelled(label or None, k=k, offset=offset)
    return Json({"documents": [document.to_dict() for document in found]})


@router.post("/labels/keys", response_model=LabelKeys)
def create_labels(context: Context, new: LabelNames) -> Json:
    """Make labels that no document has yet. A name in another case means the existing label."""
    return Json({"keys": context.index.create_labels(*new.names)})


@router.post("/labels", response_model=Labelled)
def set_labels(context: Context, new: NewLabels) -> Json:
    """An unknown id refuses the whole batch."""
    before = {id: context.index.get(id).labels for id in new.labels}
    return Json({"labelled": context.index.label(new.labels), "before": before})


@router.patch("/labels", response_model=LabelChanges)
def change_labels(context: Context, new: Relabelling) -> Json:
    """Set labels, pass over unknown ids, and tell what changed."""
    changes = context.index.set_labels(new.labels, overwrite=new.overwrite, dry_run=new.dry_run)
    return Json(changes.to_dict())


@router.post("/labels/rename", response_model=LabelChanges)
def rename_label(context: Context, renaming: Renaming) -> Json:
    """Rename a label, merge it into another, or remove it."""
    return Json(context.index.rename_label(renaming.old, renaming.new).to_dict())


@router.post("/labels/undo", response_model=LabelChanges)
def undo_labels(context: Context, changes: Undo) -> Json:
    """Take changes back. Documents that were deleted or labelled again since are left alone."""
    return Json(context.index.undo_labels(changes.model_dump()).to_dict())


@router.get("/suggestions", response_model=Suggestions)
def suggest(
    context: Context,
    skip: Annotated[list[str], Query(description="An id to pass over.", default_factory=list)],
    n: Count = 10,
) -> Json:
    """The documents most worth labelling next."""
    with context.jobs.track("suggest") as progress:
        return Json({"suggestions": context.index.suggest(n, skip=skip, progress=progress)})


@router.get("/estimate", response_model=Quality)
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
    from gistdex.tasks.classify import save_predictions

    with context.jobs.track("classify") as progress, TemporaryDirectory() as folder:
        save_predictions(context.index.classify(progress=progress), path := Path(folder, "all.csv"))
        saved_as = {"content-disposition": 'attachment; filename="predictions.csv"'}
        return Response(path.read_bytes(), headers=saved_as, media_type="text/csv")
