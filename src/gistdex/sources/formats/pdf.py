"""PDF files, with the end of each page marked."""

import re
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from gistdex.document import PAGE_BREAK, Document
from gistdex.errors import InputError, import_extra
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile, too_long

_PDFIUM_LOCK = threading.Lock()  # the library is not safe in two threads, even on two files
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")  # how PDFium marks a word broken over two lines
_MADE_UP_TITLE = re.compile(r"untitled.*|microsoft word - .*|.*\.\w{3,4}", re.IGNORECASE)


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    pdfium = import_extra("pypdfium2", "files", f"reading {file.name}")
    pages, length = [], 0
    with _PDFIUM_LOCK, file.parsed_as("a PDF"), closing(pdfium.PdfDocument(file.seekable())) as pdf:
        title, author = pdf.get_metadata_value("Title"), pdf.get_metadata_value("Author")
        for page in pdf:
            pages.append(_page_text(page))
            if (length := length + len(pages[-1])) > LONGEST_DOCUMENT:
                raise too_long(file.name)
    if not any(pages):
        raise InputError(f"{file.name} has no text, as with a scan: run OCR on it first")
    text = "".join(page + PAGE_BREAK for page in pages)
    title = "" if _MADE_UP_TITLE.fullmatch(title) else title
    yield file_document(id, text, title, author=author, pages=len(pages)), file.name


def _page_text(page: Any) -> str:
    with closing(page), closing(page.get_textpage()) as characters:
        text = _LINE_END_HYPHEN.sub("", characters.get_text_range())
    return re.sub(f"\r\n?|{PAGE_BREAK}", "\n", text).replace("\0", "").strip()
