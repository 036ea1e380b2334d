"""Plain text, and what the formats of whole files have in common."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from gistdex.document import Document
from gistdex.tabular.opening import InputFile

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # as a terminal's output has, glued to its words


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    yield file_document(id, _COLOUR.sub("", file.text())), file.name


def file_document(id: str, text: str, title: str = "", **fields: Any) -> Document:
    """A file with no title of its own goes by its name. Its folder can be filtered on."""
    path = PurePosixPath(id.removesuffix(".gz"))
    fields = {"folder": "/".join(path.parent.parts)} | fields
    return Document(
        id,
        text.strip(" \t\n"),
        " ".join(title.split()) or path.stem,
        fields={name: value for name, value in fields.items() if value not in (None, "", [])},
    )
