"""Putting documents in, reading them, and taking them out."""

from contextlib import nullcontext, suppress
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Query

from gistdex.errors import NotFoundError, UsageError
from gistdex.web.context import Context
from gistdex.web.notices import captured_notices
from gistdex.web.responses import Json
from gistdex.web.schemas import documents as schemas
from gistdex.web.uploads.files import as_sources, described, saved

router = APIRouter(tags=["Documents"])

Ids = Annotated[list[str], Query(alias="id", description="A document's id; repeatable.")]
_EXAMPLE = [{"id": "t-1", "title": "Valve leaks", "text": "The seal is worn.", "year": 2024}]


@router.get("/documents", response_model=schemas.Documents)
def get_documents(
    context: Context,
    ids: Ids,
    skip_missing: Annotated[bool, Query(description="An unknown id is then no error.")] = False,
) -> Json:
    documents = []
    for id in ids:
        with suppress(NotFoundError) if skip_missing else nullcontext():
            documents.append(context.index.get(id).to_dict())
    return Json({"documents": documents})


@router.post("/documents", response_model=schemas.Changes)
def add_documents(
    context: Context,
    documents: Annotated[list[dict[str, Any]], Body(examples=[_EXAMPLE])],
    source: Annotated[str, Query(description="The name to list them under.")] = "",
    prefix: Annotated[str, Query(description="Their ids become PREFIX/id.")] = "",
    replace: Annotated[bool, Query(description="Let `source` take another's ids.")] = False,
) -> Json:
    """Add or replace documents, as one batch. They are on disk when the answer comes."""
    progress = context.jobs.unless_stopping
    with captured_notices() as notices:
        changes = context.index.add(
            documents,
            source=source or None,
            prefix=prefix or None,
            replace=replace,
            progress=progress,
        )
    return Json(vars(changes) | {"passed_over": [], "notices": notices})


@router.patch("/documents", response_model=schemas.Changes)
def update_documents(
    context: Context,
    rows: Annotated[list[dict[str, Any]], Body(examples=[[{"id": "t-1", "year": 2025}]])],
) -> Json:
    """Change some fields of documents, as one batch. Each row has an id and the new values."""
    with captured_notices() as notices:
        changes = context.index.update(rows, progress=context.jobs.unless_stopping)
    return Json(vars(changes) | {"passed_over": [], "notices": notices})


@router.delete("/documents", response_model=schemas.Deleted)
def delete_documents(context: Context, asked: Annotated[schemas.Deletion, Query()]) -> Json:
    """By id, by filter or by source. An unknown id is no error."""
    if not (asked.id or asked.where.strip() or asked.source):
        raise UsageError("nothing says which documents to delete: give id, where or source")
    deleted = context.index.delete(asked.id, source=asked.source or None, **asked.filter())
    return Json({"deleted": deleted})


@router.get("/sources", response_model=schemas.Sources)
def list_sources(context: Context) -> Json:
    """What was indexed from where, with counts."""
    return Json({"sources": [source.to_dict() for source in context.index.sources()]})


@router.post("/files", response_model=schemas.Changes)
def add_files(
    context: Context, sent: Annotated[schemas.NewFiles, Form(media_type="multipart/form-data")]
) -> Json:
    """Add the documents in files of any kind that `gistdex index` reads, without a question.

    Each is a source, named as the file is, so a later file of that name takes its place.
    """
    options = sent.model_dump(exclude={"files"}, exclude_none=True)
    with (
        saved(sent.files) as folder,
        captured_notices() as notices,
        context.jobs.track("upload") as progress,
    ):
        changes = context.index.index(*as_sources(folder), progress=progress, **options)
    return Json(described(changes, notices, folder))
