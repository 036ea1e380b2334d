"""Web pages: the text that a browser shows, the title, and links to neighbouring files."""

import codecs
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import unquote, urlsplit

from gistdex.document import Document
from gistdex.sources.formats.text import file_document
from gistdex.tabular.opening import InputFile

_UNSEEN = {"script", "style", "template", "svg", "nav", "noscript", "title"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_PARAGRAPHS = {
    "p", "pre", "blockquote", "ul", "ol", "dl", "table", "section", "article", "header", "footer",
    "main", "aside", "figure", "form", "hr",
}  # fmt: skip
_LINES = {
    "br", "div", "li", "dt", "dd", "tr", "caption", "figcaption", "summary", "details", "address",
    "option", "center", "legend",
}  # fmt: skip
_GAPS = (
    dict.fromkeys(_PARAGRAPHS | _HEADINGS, "\n\n")
    | dict.fromkeys(_LINES, "\n")
    | dict.fromkeys(("td", "th", "img", "button", "input", "textarea"), " ")
)
_GAP_WIDTHS = ("", " ", "\n", "\n\n")
_DECLARED = re.compile(rb"<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*[\"']?([\w-]+)", re.I)


def documents(file: InputFile, id: str) -> Iterator[tuple[Document, str]]:
    file.encoding = file.encoding or _declared_encoding(file.head[:2048])
    with file.parsed_as("HTML"):
        page = Page(file.text())
    yield file_document(id, page.text, page.title, links=page.links(id)), file.name


class Page(HTMLParser):
    """Parses markup. Blocks end in line breaks, so that words never run together."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._gap = ""
        self._targets: list[str] = []
        self._titles = {"title": "", "h1": ""}
        self._open = dict.fromkeys([*_UNSEEN, "pre", "h1"], 0)
        self._headings_closed = 0
        self.feed(markup)
        self.close()
        self.text = "".join(self._parts)
        self.title = self._titles["title"].strip() or self._titles["h1"].strip()

    def links(self, id: str) -> list[str]:
        """The ids of the files that relative links lead to, given this page's own."""
        ids = []
        for target in self._targets:
            with suppress(ValueError):
                url = urlsplit(target.strip())
                if url.path and not (url.scheme or url.netloc or url.path.startswith("/")):
                    path = unquote(url.path) + "index.html" * url.path.endswith("/")
                    ids.append(posixpath.normpath(posixpath.join(posixpath.dirname(id), path)))
        return [link for link in dict.fromkeys(ids) if link != id and not link.startswith("..")]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in self._open:
            self._open[tag] += 1
        if tag == "a" and (target := dict(attrs).get("href")):
            self._targets.append(target)
        self._widen(_GAPS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if self._open.get(tag):
            self._open[tag] -= 1
        if tag in ("body", "main", "header"):  # a browser closes what these leave open
            self._open["nav"] = 0
        self._headings_closed += tag == "h1"
        self._widen(_GAPS.get(tag, ""))

    def handle_data(self, data: str) -> None:
        if self._open["title"] and not self._open["svg"]:
            self._titles["title"] += data
        if any(map(self._open.get, _UNSEEN)):
            return
        if self._open["h1"] and not self._headings_closed:
            self._titles["h1"] += data
        shown = data.strip("\n") if self._open["pre"] else " ".join(data.split())
        if data[:1].isspace():
            self._widen(self._space(data[0]))
        if shown:
            self._parts += [self._gap if self._parts else "", shown]
            self._gap = self._space(data[-1]) if data[-1].isspace() else ""

    def _space(self, character: str) -> str:
        if self._open["pre"]:
            return "\n" if character == "\n" else ""
        return " "

    def _widen(self, gap: str) -> None:
        self._gap = max(self._gap, gap, key=_GAP_WIDTHS.index)


def _declared_encoding(head: bytes) -> str | None:
    if head.startswith(codecs.BOM_UTF8) or not (match := _DECLARED.search(head)):
        return None
    with suppress(LookupError):
        name = codecs.lookup(match[1].decode()).name
        return {"iso8859-1": "cp1252", "ascii": "cp1252"}.get(name, name)  # as browsers read them
    return None
