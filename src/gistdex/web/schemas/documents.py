"""Documents, and changes to them."""

from typing import Any

from fastapi import UploadFile
from pydantic import Field

from gistdex.web.schemas.base import Answer, Request


class Document(Answer):
    id: str
    title: str
    text: str
    labels: list[str]
    fields: dict[str, Any]


class Documents(Answer):
    documents: list[Document]


class Changes(Answer):
    added: int
    replaced: int
    unchanged: int
    skipped: int
    problems: list[str]
    notices: list[str]
    """Such as which field was taken for the text."""


class Deleted(Answer):
    deleted: int


class Upload(Request):
    """The names of columns are needed only where they are not the usual ones."""

    files: list[UploadFile] = Field(min_length=1)
    learn: bool = True
    """Learn if there is no model, or if the collection has doubled."""
    id: str | None = None
    title: str | None = None
    text: list[str] | None = None
    label: str | None = None
    language: str | None = None
    encoding: str | None = None
