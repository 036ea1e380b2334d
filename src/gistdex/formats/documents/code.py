"""Source code and configuration files, with a section for each definition."""

from collections.abc import Iterator
from dataclasses import replace

from gistdex.document import Document
from gistdex.formats.documents.common import file_document
from gistdex.formats.opening import InputFile
from gistdex.text.outline import CODE_SUFFIXES, outline


def documents(file: InputFile, id: str) -> Iterator[Document]:
    # Old programs have a comment in some other encoding, which should not hide all their code.
    errors = "replace" if file.suffix in CODE_SUFFIXES and not file.encoding else "strict"
    # The text is kept from its first character, so that its lines are the file's.
    text = file.text(errors).rstrip(" \t\n")
    # A file such as models.py is known by its whole name.
    title = id.rpartition("/")[2]
    yield replace(
        file_document(id, ""), text=text, title=title, sections=outline(text, file.suffix)
    )
