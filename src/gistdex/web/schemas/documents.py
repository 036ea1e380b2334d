"""Documents, and changes to them."""

from typing import Any

from fastapi import UploadFile
from pydantic import Field

from gistdex.web.schemas.base import Answer, Request
from gistdex.web.schemas.queries import Filtered


class Document(Answer):
    id: str
    title: str
    text: str
    labels: list[str]
    fields: dict[str, Any]
    sections: list[tuple[int, list[str], int | None, str | None]] = Field([])
    """Where each starts in the text, its headings, its first line and its anchor."""
    derived: dict[str, Any] = Field({})
    """Those of the fields that describe its file, such as `modified` and `kind`."""


class Documents(Answer):
    documents: list[Document]


class PassedOver(Answer):
    name: str
    reason: str


class Changes(Answer):
    added: int
    replaced: int
    unchanged: int
    skipped: int
    pruned: int
    moved: int
    set_aside: int
    problems: list[str]
    overwritten: dict[str, int]
    """How many documents of each other source were taken over."""
    passed_over: list[PassedOver]
    """The files that were not read, each with the reason."""
    notices: list[str]
    """Such as which field was taken for the text."""


class Deleted(Answer):
    deleted: int


class Deletion(Filtered):
    id: list[str] = Field([])
    """A document's id; repeatable."""
    source: str = ""
    """A name that `/api/sources` lists."""


class Source(Answer):
    name: str
    path: str | None
    prefix: str | None
    documents: int


class Sources(Answer):
    sources: list[Source]


class NewFiles(Request):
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
