"""Putting documents in, reading them, and taking them out."""

from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, HTTPException, Query, Request, UploadFile
from fastapi.responses import FileResponse
from pydantic import Field

from gistdex._util.deadline import checkpoint
from gistdex._util.progress import captured_notices
from gistdex.errors import NotFoundError, UsageError
from gistdex.index import Index
from gistdex.ingest.sources import Source
from gistdex.web.access import Caller
from gistdex.web.context import Context, searched
from gistdex.web.protocol import Answer, Json, Parameters, StrictRoute, answer_with
from gistdex.web.routes.queries import Filtered
from gistdex.web.uploads.files import as_sources, described, saved
from gistdex.web.uploads.schemas import Changes

router = APIRouter(tags=["Documents"], route_class=StrictRoute)

Ids = Annotated[list[str], Query(alias="id", description="A document's id; repeatable.")]
_EXAMPLE = [{"id": "t-1", "title": "Valve leaks", "text": "The seal is worn.", "year": 2024}]


class Document(Answer):
    id: str
    title: str
    text: str
    labels: list[str]
    fields: dict[str, Any]
    sections: list[tuple[int, list[str], int | None, str | None]] = Field([])
    """Where each starts in the text, its headings, its first line and its anchor."""
    derived: dict[str, Any] = Field({})
    """The fields that describe its file, such as `modified` and `kind`."""


class Deletion(Filtered):
    id: list[str] = Field([])
    """A document's id; repeatable."""
    source: str = ""
    """A name that `/api/sources` lists."""


class NewFiles(Parameters):
    """The names of columns are needed only where they are not the usual ones."""

    files: list[UploadFile] = Field(min_length=1)
    learn: bool = True
    """Learn if there is no model, or if the collection has doubled."""
    prefix: str | None = None
    """What to put before the ids, so that they differ from those of other sources."""
    replace: bool = False
    """Let these files take ids that another source has."""
    id: str | None = None
    title: str | None = None
    text: list[str] | None = None
    label: str | None = None
    language: str | None = None
    encoding: str | None = None


@router.get("/documents", response_model=answer_with("Documents", documents=list[Document]))
async def get_documents(
    request: Request,
    ids: Ids,
    skip_missing: Annotated[bool, Query(description="An unknown id is then no error.")] = False,
) -> Json:
    """A token with a filter finds only the documents that pass it."""
    caller: Caller = request.scope["caller"]

    def read(index: Index, id: str) -> Any:
        if not caller.within:
            return index.get(id)
        return index.highlight(id, "", within=caller.within, params=caller.params).document

    def find(index: Index) -> dict[str, Any]:
        documents = []
        for id in ids:
            checkpoint()
            with suppress(NotFoundError) if skip_missing else nullcontext():
                documents.append(read(index, id))
        return {"documents": documents}

    return await searched(request, find)


@router.get("/original", response_class=FileResponse)
def download_original(request: Request, context: Context, id: str) -> FileResponse:
    """The file that a document came from, for a client on the server's own machine.

    The path is the one that was indexed, and never one that the request names.
    """
    if not request.scope["caller"].is_local:
        raise HTTPException(403, "original files go only to clients on the server's own machine")
    if not (path := context.index.highlight(id, "").path) or not Path(path).is_file():
        raise NotFoundError(f"{id!r} has no file, or its file has been moved: index it again")
    name = Path(path).name.encode(errors="replace").decode()
    return FileResponse(path, media_type="application/octet-stream", filename=name)


@router.post("/documents", response_model=Changes)
def add_documents(
    context: Context,
    documents: Annotated[list[dict[str, Any]], Body(examples=[_EXAMPLE])],
    source: Annotated[str, Query(description="The name to list them under.")] = "",
    prefix: Annotated[str, Query(description="Their ids become PREFIX/id.")] = "",
    replace: Annotated[bool, Query(description="Let `source` take another's ids.")] = False,
) -> Json:
    """Add or replace documents, as one batch. They are on disk when the answer comes."""
    named: Any = {"source": source or None, "prefix": prefix or None, "replace": replace}
    with captured_notices() as notices:
        changes = context.index.add(documents, **named, progress=context.jobs.unless_stopping)
    return Json(described(changes, notices))


@router.patch("/documents", response_model=Changes)
def update_documents(
    context: Context,
    rows: Annotated[list[dict[str, Any]], Body(examples=[[{"id": "t-1", "year": 2025}]])],
) -> Json:
    """Change some fields of documents, as one batch. Each row has an id and the new values."""
    with captured_notices() as notices:
        changes = context.index.update(rows, progress=context.jobs.unless_stopping)
    return Json(described(changes, notices))


@router.delete("/documents", response_model=answer_with("Deleted", deleted=int))
def delete_documents(context: Context, asked: Annotated[Deletion, Query()]) -> Json:
    """By id, by filter or by source. An unknown id is no error."""
    if not (asked.id or asked.where.strip() or asked.source):
        raise UsageError("nothing says which documents to delete: give id, where or source")
    deleted = context.index.delete(asked.id, source=asked.source or None, **asked.filter())
    return Json({"deleted": deleted})


@router.get("/sources", response_model=answer_with("Sources", sources=list[Source]))
def list_sources(context: Context) -> Json:
    """What was indexed from where, with counts."""
    return Json({"sources": context.index.sources()})


@router.post("/files", response_model=Changes)
def add_files(
    context: Context, sent: Annotated[NewFiles, Form(media_type="multipart/form-data")]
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
