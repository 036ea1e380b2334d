"""Plain text as it was written, with the headings of reStructuredText, AsciiDoc, Org and TeX."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from gistdex.document import MOST_SECTIONS, Document
from gistdex.formats.documents.common import Heading, file_document
from gistdex.formats.opening import InputFile

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # as a terminal's output has, glued to its words
_UNDERLINE = re.compile(r"""\n([-=~^"'`#*+_:.])\1{2,}+[ \t]*(?=\n|\Z)""")
_PROSE = re.compile(r"^[^\s.:|]", re.MULTILINE)  # not a directive, a comment or a field
_TEX_LEVELS = ("title", "part", "chapter", "section", "subsection", "subsubsection")
_MARKED = {
    ".adoc": re.compile(r"^(={1,6}) +(\S.*)", re.MULTILINE),
    ".org": re.compile(r"^(\*{1,9}|#\+(?i:title):) +(\S.*)", re.MULTILINE),
    ".tex": re.compile(rf"^\\({'|'.join(_TEX_LEVELS)})\*?\{{([^{{}}\n]+)\}}", re.MULTILINE),
}
_MARKED[".asciidoc"] = _MARKED[".adoc"]


def documents(file: InputFile, id: str) -> Iterator[Document]:
    text = without_colours(file.text())
    if pattern := _MARKED.get(file.suffix):
        found = islice(pattern.finditer(text), MOST_SECTIONS)
        headings = [Heading(*match.span(), _level(match[1]), match[2]) for match in found]
        title = headings[0].title if headings and headings[0].level == 0 else ""
    else:
        headings = [] if file.suffix == ".log" else list(islice(_underlined(text), MOST_SECTIONS))
        has_title = headings and (
            file.suffix == ".rst" or not _PROSE.search(text, 0, headings[0][0])
        )
        title = headings[0].title if has_title else ""
    yield file_document(id, text, title, headings, first_line=1)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def _level(mark: str) -> int:
    if mark in _TEX_LEVELS:
        return _TEX_LEVELS.index(mark)
    return 0 if mark.startswith("#") else len(mark) - mark.startswith("=")


def _underlined(text: str) -> Iterator[Heading]:
    """As reStructuredText has them: each new style of line is one level below those met before."""
    styles: list[tuple[str, bool]] = []
    for match in _UNDERLINE.finditer(text):
        rule = match[0].strip()
        start = text.rfind("\n", 0, match.start()) + 1
        before = text.rfind("\n", 0, max(start - 1, 0)) + 1
        line, previous = text[start : match.start()], text[before:start].strip()
        is_overlined = previous == rule
        if not (is_overlined or (not previous and not line[:1].isspace())):
            continue
        title = line.strip().replace("``", "")
        if len(rule) >= len(title) * 2 // 3 and any(map(str.isalnum, title)):
            if (style := (rule[0], is_overlined)) not in styles:
                styles.append(style)
            start = before if is_overlined else start
            yield Heading(start, match.end(), styles.index(style) + 1, title, _anchor(title))


def _anchor(title: str) -> str | None:
    """The id that docutils gives a section."""
    letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", letters).lstrip("-0123456789").rstrip("-") or None
