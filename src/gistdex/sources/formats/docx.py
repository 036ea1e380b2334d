"""Word documents: paragraphs, tables, text boxes and notes, with tracked changes accepted."""

from collections.abc import Iterator
from typing import Any

from gistdex.document import Document
from gistdex.errors import import_extra
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_PARAGRAPH, _RUN = f"{_WORD}p", f"{_WORD}r"
# A text box is saved twice, the second time for old versions of Word.
_SUPERSEDED = ("{*}Fallback", f"{_WORD}moveFrom", f"{_WORD}del")
_NOTES = ("/footnotes", "/endnotes")


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    docx = import_extra("docx", "files", f"reading {file.name}")
    with file.parsed_as("a Word document"):
        word = docx.Document(file.archive())
        notes = [
            docx.oxml.parse_xml(link.target_part.blob)
            for link in word.part.rels.values()
            if link.reltype.endswith(_NOTES)
        ]
        paragraphs = [text for part in [word.element, *notes] for text in _paragraphs(part)]
        title = word.core_properties.title
        if title in ("", "Word Document"):  # the second stands in where a file has no properties
            title = _heading(word.element)
    yield file_document(id, "\n\n".join(paragraphs), title), file.name


def _paragraphs(root: Any) -> Iterator[str]:
    for element in list(root.iter(*_SUPERSEDED)):
        element.getparent().remove(element)
    return filter(str.strip, map(_text, root.iter(_PARAGRAPH)))


def _text(paragraph: Any) -> str:
    runs = paragraph.iter(_RUN)
    return "".join(run.text for run in runs if next(run.iterancestors(_PARAGRAPH)) is paragraph)


def _heading(root: Any) -> str:
    first = next(filter(_text, root.iter(_PARAGRAPH)), None)
    return _text(first) if first is not None and first.style in ("Title", "Heading1") else ""
