"""Uploads, the questions that they raise, and their reports."""

from typing import Any, Literal

from fastapi import UploadFile
from pydantic import Field

from gistdex.formats.records.preview import TablePreview
from gistdex.ingest import changes
from gistdex.web.protocol import Answer, Parameters, Text, answer_with

MOST_FILES = 100_000


class NewUpload(Parameters):
    files: list[Text] = Field(min_length=1, max_length=MOST_FILES, examples=[["notes/a.md"]])
    """The paths of the files that will be sent."""
    replaces: Text | None = None
    """The source whose place they take. They must then be one file, or one folder."""


class Files(Parameters):
    files: list[UploadFile] = Field(min_length=1)
    """Each is named by its announced path, percent-encoded."""


class Choice(Parameters):
    """How to store one file or folder."""

    text: list[Text] = Field(default=[])
    """The columns that hold the text. A table is not stored until they are named."""
    title: Text | None = None
    """This, `id` and `label` are guessed if null. An empty one means that there is none."""
    id: Text | None = None
    label: Text | None = None
    encoding: Text | None = None
    if_name_taken: Literal["ask", "replace", "keep_both"] = "ask"
    """What to do if a source has this name. `keep_both` gives the new one a number."""
    if_ids_taken: Literal["ask", "overwrite", "keep_both"] = "ask"
    """What to do if another source has some of its ids. `keep_both` puts its name before them."""
    whole: bool = False
    """In a folder or an archive, keep each table that has no text column as one document."""
    skip: bool = False


class Choices(Parameters):
    choices: dict[Text, Choice] = Field(default={})
    """By the name of an item."""
    if_complete: bool = False
    """Do nothing while an announced file is missing."""


PassedOver: Any = answer_with("PassedOver", name=str, reason=str)
_Counts: Any = answer_with("Counts", **changes.Changes.__annotations__)


class Changes(_Counts):
    overwritten: dict[str, int]
    """How many documents of each other source were taken over."""
    passed_over: list[PassedOver]
    """The files that were not read, each with the reason."""
    notices: list[str]
    """Such as which field was taken for the text."""


class Item(Answer):
    """A file or folder at the top of an upload. It becomes a source of its own."""

    name: str
    source: str
    """The name that it is listed under, which is its own unless it replaces another."""
    state: Literal["waiting", "asking", "stored", "failed", "skipped"] = "waiting"
    choice: Choice = Choice()
    tables: list[TablePreview] = Field(default=[])
    is_mixed: bool = False
    """Whether those are only some files of a folder or an archive, whose text has no usual name."""
    existing: int = 0
    """How many documents the source of the same name has."""
    overwritten: dict[str, int] = Field(default={})
    """How many documents of each other source it would overwrite."""
    changes: Changes | None = None
    error: str | None = None


class Upload(Answer):
    id: str
    files: int
    missing: list[str]
    """The files that were announced and have not arrived."""
    items: list[Item]
    """Empty until storing begins."""
