"""Uploads that ask before they store. `POST /api/files` stores at once."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form

from gistdex.web.context import Context
from gistdex.web.protocol import Json, Removed, StrictRoute, answer_with
from gistdex.web.uploads import schemas

router = APIRouter(tags=["Uploads"], route_class=StrictRoute)


@router.get("/uploads", response_model=answer_with("Uploads", uploads=list[schemas.Upload]))
def list_uploads(context: Context) -> dict[str, list[schemas.Upload]]:
    """The uploads that have not been dismissed since the server started, oldest first."""
    return {"uploads": [upload.describe() for upload in context.uploads.all()]}


@router.post("/uploads")
def begin_upload(context: Context, new: schemas.NewUpload) -> schemas.Upload:
    """Announce the files, so that the report can name any that never arrive."""
    return context.uploads.begin(new.files, new.replaces).describe()


@router.post("/uploads/files", status_code=204)
def send_files(
    context: Context,
    id: str,
    sent: Annotated[schemas.Files, Form(media_type="multipart/form-data")],
) -> None:
    """Send some of the announced files. Nothing is stored yet."""
    context.uploads.get(id).receive(sent.files)


@router.post("/uploads/store", status_code=202)
def store_upload(context: Context, id: str, answers: schemas.Choices) -> schemas.Upload:
    """Start the job `upload`. An item that is left `asking` or `failed` takes a new choice."""
    upload = context.uploads.get(id)
    if upload.is_complete or not answers.if_complete:
        upload.choose(answers.choices)
        context.jobs.queue("upload", partial(upload.store, context.index))
    return upload.describe()


@router.delete("/uploads", response_model=Removed)
def dismiss_upload(context: Context, id: str) -> Json:
    """Drop its report, and the files that were not stored. Stored documents stay."""
    context.uploads.remove(id)
    return Json({"removed": id})
