"""Jupyter notebooks: the cells, and the start of what each printed."""

from collections.abc import Iterator
from typing import Any

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.formats.documents.common import Blocks, file_document
from gistdex.formats.documents.markdown import Rendering
from gistdex.formats.documents.text import without_colours
from gistdex.formats.opening import InputFile
from gistdex.formats.records.values import whole_characters

_LONGEST_OUTPUT = 2_000
"""Characters. What is longer is a table or a log, which would drown the notebook's own words."""


def documents(file: InputFile, id: str) -> Iterator[Document]:
    nbformat = import_extra("nbformat", "files", f"reading {file.name}")
    blocks = Blocks()
    with file.parsed_as("a notebook"):
        # Unlike nbformat.reads, this takes a notebook that strays from the schema.
        notebook = nbformat.convert(nbformat.reader.reads("".join(file.pieces())), 4)
        for cell in notebook.cells:
            source = whole_characters(cell.get("source", ""))
            if cell.cell_type == "markdown":
                page = Rendering(source)
                blocks.add_text(page.text, page.headings)
            else:
                blocks.add(source.strip("\n"))
            for output in cell.get("outputs", ()):
                blocks.add(whole_characters(_shown(output))[:_LONGEST_OUTPUT].strip("\n"))
        title = str(notebook.metadata.get("title", ""))
    title = title or next((heading.title for heading in blocks.headings if heading.level == 1), "")
    yield file_document(id, blocks.text, title, blocks.headings)


def _shown(output: Any) -> str:
    if output.get("output_type") == "error":
        return f"{output.get('ename', '')}: {output.get('evalue', '')}"
    data = output.get("data", {})
    if any(kind.startswith("image/") for kind in data):  # whose text is "<Figure size 640x480>"
        return ""
    return without_colours(
        output.get("text") or data.get("text/markdown") or data.get("text/plain", "")
    )
