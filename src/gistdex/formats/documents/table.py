"""A table as one document, for one that is attached to a message or has no column of text."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from gistdex.document import Document
from gistdex.formats.documents import code
from gistdex.formats.documents.common import Blocks, file_document
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.records.values import plain
from gistdex.formats.tables.columns import workbook_reader
from gistdex.formats.tables.table import cell_text
from gistdex.formats.tables.workbooks import Sheet, filled_rows
from gistdex.limits import LONGEST_DOCUMENT


def documents(file: InputFile, id: str) -> Iterator[Document]:
    if not (read_sheets := workbook_reader(file)):
        yield from code.documents(file, id)
        return
    yield _document(file, id, read_sheets(file))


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
        for _, cells in filled_rows(sheet.rows):
            blocks.write("\t".join(cell_text(plain(cell)) for cell in cells) + "\n")
            if blocks.length > LONGEST_DOCUMENT:
                raise too_long(file.name)
        blocks.write("\n")
    return file_document(id, blocks.text, headings=blocks.headings)
