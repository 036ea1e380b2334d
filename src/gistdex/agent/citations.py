"""From a citation, as `Hit.citation` writes it, back to a document and a line."""

import re

from gistdex.document import PAGE_BREAK, Document
from gistdex.index import Index

_CITATION = re.compile(
    r"(?P<id>.+)(?::(?P<line>\d{1,9})(?:-\d+)?|, page (?P<page>\d{1,9})|#(?P<anchor>[^#]+))",
    re.DOTALL,
)


def cited(index: Index, citation: str) -> tuple[Document, int | None]:
    """An id may itself end like a citation, so the whole text is tried first."""
    found = _CITATION.fullmatch(citation)
    if not found or citation in index:
        return index.get(citation), None
    document = index.get(found["id"])
    if found["line"]:
        return document, int(found["line"])
    if found["page"]:
        earlier = document.text.split(PAGE_BREAK)[: max(int(found["page"]) - 1, 0)]
        return document, line_at(document, sum(map(len, earlier)) + len(earlier))
    starts = (section.start for section in document.sections if section.anchor == found["anchor"])
    return document, line_at(document, next(starts, 0))


def line_at(document: Document, offset: int) -> int:
    """Lines are those of the file where the text keeps them, and otherwise those of the text."""
    return document.first_line + document.text.count("\n", 0, offset)
