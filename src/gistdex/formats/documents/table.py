"""A table as one document, for one that is attached to a message or has no column of text."""

from collections.abc import Iterator

from gistdex.document import Document
from gistdex.formats.documents import code
from gistdex.formats.documents.common import Blocks, file_document
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.records.values import plain
from gistdex.formats.tables.columns import cell_text
from gistdex.formats.tables.formats import workbook_reader
from gistdex.formats.tables.sheets import filled_rows
from gistdex.limits import LONGEST_DOCUMENT


def documents(file: InputFile, id: str) -> Iterator[Document]:
    if not (read_sheets := workbook_reader(file)):
        yield from code.documents(file, id)
        return
    blocks = Blocks()
    for sheet in read_sheets(file):
        blocks.add(sheet.title, level=1)
        for _, cells in filled_rows(sheet.rows):
            blocks.write("\t".join(cell_text(plain(cell)) for cell in cells) + "\n")
            if blocks.length > LONGEST_DOCUMENT:
                raise too_long(file.name)
        blocks.write("\n")
    yield file_document(id, blocks.text, headings=blocks.headings)
