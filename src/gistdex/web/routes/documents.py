"""Putting documents in, reading them, and taking them out."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query

from gistdex.web import uploads
from gistdex.web.context import Context
from gistdex.web.responses import Json
from gistdex.web.schemas import documents as schemas

router = APIRouter(tags=["Documents"])

Ids = Annotated[list[str], Query(alias="id", description="A document's id; repeatable.")]
_EXAMPLE = [{"id": "t-1", "title": "Valve leaks", "text": "The seal is worn.", "year": 2024}]


@router.get("/documents", response_model=schemas.Documents)
def get_documents(context: Context, ids: Ids) -> Json:
    return Json({"documents": [context.index.get(id).to_dict() for id in ids]})


@router.post("/documents", response_model=schemas.Changes)
def add_documents(
    context: Context, documents: Annotated[list[dict[str, Any]], Body(examples=[_EXAMPLE])]
) -> Json:
    """Add or replace documents, as one batch. They are on disk when the answer comes."""
    with uploads.captured_notices() as notices:
        changes = context.index.add(documents, progress=context.jobs.unless_stopping)
    return Json(vars(changes) | {"notices": notices})


@router.delete("/documents", response_model=schemas.Deleted)
def delete_documents(context: Context, ids: Ids) -> Json:
    """An unknown id is no error."""
    return Json({"deleted": context.index.delete(ids)})


@router.post("/files", response_model=schemas.Changes)
def add_files(
    context: Context, upload: Annotated[schemas.Upload, Form(media_type="multipart/form-data")]
) -> Json:
    """Add the documents in files of any kind that `gistdex index` reads."""
    reading = upload.model_dump(exclude={"files", "learn"}, exclude_none=True)
    with (
        uploads.saved(upload.files) as folder,
        uploads.captured_notices() as notices,
        context.jobs.track("upload") as progress,
    ):
        changes = context.index.index(folder, learn=upload.learn, progress=progress, **reading)
    changes.problems = [uploads.as_uploaded(problem, folder) for problem in changes.problems]
    return Json(vars(changes) | {"notices": [uploads.as_uploaded(n, folder) for n in notices]})
