"""A table as one document, for one that is attached to a message or has no column of text."""

from collections.abc import Iterator

from gistdex.document import Document
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.sources.formats import code
from gistdex.sources.formats.common import Blocks, file_document
from gistdex.sources.values import plain
from gistdex.tabular.columns import cell_text
from gistdex.tabular.formats import workbook_reader
from gistdex.tabular.opening import InputFile, too_long
from gistdex.tabular.sheets import filled_rows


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
