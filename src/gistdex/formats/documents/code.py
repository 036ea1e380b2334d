"""Source code and configuration files, with a section for each definition."""

from collections.abc import Iterator
from dataclasses import replace

from gistdex.document import Document
from gistdex.formats.documents.common import file_document
from gistdex.formats.opening import InputFile
from gistdex.text.outline import outline


def read_code(file: InputFile, id: str) -> Iterator[Document]:
    # The text is kept from its first character, so that its lines are the file's.
    text = file.text().rstrip(" \t\n")
    # A file such as models.py is known by its whole name.
    title = id.rpartition("/")[2]
    yield replace(
        file_document(id, ""), text=text, title=title, sections=outline(text, file.suffix)
    )
