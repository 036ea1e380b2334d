"""TREC's SGML: many ``<DOC>`` elements in a file, each with a ``<DOCNO>``."""

import html
import re
from collections.abc import Iterator

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.formats.documents.html import Page
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.tables.table import Table
from gistdex.limits import LONGEST_DOCUMENT

_NEVER_CLOSED = "is never closed; add </DOC>"
_BOUNDARY = re.compile(r"(<DOC(?:\s[^<>]*)?>|</DOC>)", re.IGNORECASE)
_ID_ATTRIBUTE = re.compile(r"""\bid\s*=\s*["']?([^"'\s>]+)""", re.IGNORECASE)
_TAG = re.compile(r"<!--.*?-->|</?[A-Za-z][^<>]*>", re.DOTALL)


def _element(*names: str) -> re.Pattern[str]:
    return re.compile(rf"<({'|'.join(names)})(?:\s[^<>]*)?>(.*?)</\1>", re.DOTALL | re.IGNORECASE)


_DOCNO = _element("DOCNO")
_WEB_HEADER = _element("DOCHDR")
_TITLE = _element("HEADLINE", "HEAD", "HL", "TITLE", "TI", "TTL", "DOCTITLE")
_TEXT = _element("TEXT", "LP", "LEADPARA", "ABSTRACT", "SUMMARY")


def read_trec(file: InputFile) -> Table:
    return Table(file.name, "line", _documents(file))


def _documents(file: InputFile) -> Iterator[tuple[int, Document | InputError]]:
    opening, start, length = "", 0, 0
    body: list[str] = []

    def bad(problem: str) -> tuple[int, InputError]:
        return start, InputError(f"{file.name}, line {start}: this <DOC> {problem}")

    for number, line in file.numbered_lines():
        for position, piece in enumerate(_BOUNDARY.split(line) if "<" in line else [line]):
            if position % 2 == 0:
                if opening:
                    body.append(piece)
                    if (length := length + len(piece)) > LONGEST_DOCUMENT:
                        raise too_long(f"{file.name}, line {start}")
            elif not piece.startswith("</"):
                if opening:
                    yield bad(_NEVER_CLOSED)
                opening, start, body, length = piece, number, [], 0
            elif opening:
                document, opening = _document(opening, "".join(body)), ""
                yield (start, document) if document.id else bad("has no <DOCNO>; give it one")
    if opening:
        yield bad(_NEVER_CLOSED)


def _document(opening: str, body: str) -> Document:
    if number := _DOCNO.search(body):
        id, body = number[2].strip(), body[: number.start()] + body[number.end() :]
    else:
        id = attribute[1] if (attribute := _ID_ATTRIBUTE.search(opening)) else ""
    if header := _WEB_HEADER.search(body):
        page = Page(body[header.end() :])
        return Document(id, page.text, page.title)
    title = " ".join(word for match in _TITLE.finditer(body) for word in _bare(match[2]).split())
    parts = [match[2] for match in _TEXT.finditer(body)] or [_TITLE.sub("", body)]
    return Document(id, "\n\n".join(map(_bare, parts)), title)


def _bare(markup: str) -> str:
    return html.unescape(_TAG.sub(" ", markup).replace("&hyph;", "-")).strip()
