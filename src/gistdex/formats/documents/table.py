"""A table as one document, for one that is attached to a message or has no column of text."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from gistdex.document import Document
from gistdex.formats.detection import Excluded
from gistdex.formats.documents.common import Blocks, file_document, pipe_table
from gistdex.formats.documents.text import read_code
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.records.values import plain
from gistdex.formats.tables.columns import workbook_reader
from gistdex.formats.tables.table import cell_text
from gistdex.formats.tables.workbooks import Sheet, filled_rows
from gistdex.limits import LONGEST_DOCUMENT

_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt/])++|(\\.)")


def read_table(file: InputFile, id: str) -> Iterator[Document]:
    if read_sheets := workbook_reader(file):
        yield _document(file, id, read_sheets(file))
    elif file.suffix == ".parquet":
        raise Excluded(
            f"{file.name} is Parquet that is attached to mail, or among a repository's tests, "
            "examples or generated files: index it as a source of its own to read its rows"
        )
    elif "json" in file.suffix:
        for document in read_code(file, id):
            yield replace(document, text=_ESCAPES.sub(_unescaped, document.text))
    else:
        yield from read_code(file, id)


def _unescaped(escapes: re.Match[str]) -> str:
    """JSON's escapes would be glued to words. A line break becomes a space, to keep the lines."""
    return escapes[1] or re.sub(r"[\s\0]", " ", json.loads(f'"{escapes[0]}"'))


def sheet_documents(
    file: InputFile, id: str, titles: Container[str]
) -> Iterator[tuple[str, Document]]:
    """The sheets of a workbook that have these titles, each as a document of its own."""
    read_sheets = workbook_reader(file)
    for sheet in read_sheets(file) if read_sheets else ():
        if sheet.title in titles:
            document = _document(file, id, [sheet])
            yield sheet.title, replace(document, id=f"{id}/{sheet.title}", title=sheet.title)


def _document(file: InputFile, id: str, sheets: Iterable[Sheet]) -> Document:
    blocks = Blocks()
    for sheet in sheets:
        blocks.add(sheet.title, level=1)
        rows, length = [], blocks.length
        for _, cells in filled_rows(sheet.rows):
            rows.append([cell_text(plain(cell)) for cell in cells])
            if (length := length + sum(len(cell) + 3 for cell in rows[-1])) > LONGEST_DOCUMENT:
                raise too_long(file.name)
        blocks.add(pipe_table(rows))
        blocks.add("\n".join(comment for _, comment in sheet.comments))
    return file_document(id, blocks.text, headings=blocks.headings)
