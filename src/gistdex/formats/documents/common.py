"""What the formats of whole files have in common: a title, a folder, sections and links."""

import hashlib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from gistdex.document import MOST_SECTIONS, PAGE_BREAK, Document, Section
from gistdex.errors import InputError

MINOR = 100
"""The level of a page or a defined term, which lies under every heading."""

_LONGEST_HEADING = 200
WIDEST_TABLE = 100
"""Rows are filled up with empty cells to at most so many."""
_NOT_BLANK = re.compile(r"\S")
# Programs write these where the author has given no title.
_PLACEHOLDER_TITLE = re.compile(
    r"untitled.*|\(?(anonymous|unspecified|unknown|none)\)?|no title|slide \d+|title"
    r"|(powerpoint.)?pr[eéä]sentation( powerpoint)? ?\d*|(word )?document ?\d*"
    r"|microsoft \w+ - .*|.*\.(doc|docx|dvi|indd|odt|pdf|ppt|pptx|qxd|qxp|rtf|tex|txt|xls|xlsx)",
    re.IGNORECASE,
)


class Heading(NamedTuple):
    """Where a section starts. With no title, the text continues under the headings above it."""

    start: int
    end: int
    """Where the heading's own text ends."""
    level: int
    title: str
    anchor: str | None = None


class Attachment(NamedTuple):
    name: str
    content: bytes
    encoding: str | None = None


class BlankPage(NamedTuple):
    """A page, a slide or a picture that has no text."""

    number: int


Found = Document | Attachment | BlankPage | InputError
"""What a reader yields. An error stands for one entry of a list, whose others can be read."""


class Blocks:
    """Text that is put together a paragraph at a time, and its headings."""

    def __init__(self) -> None:
        self.headings: list[Heading] = []
        self.length = 0
        self._parts: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._parts)

    @property
    def top_heading(self) -> str:
        return next((heading.title for heading in self.headings if heading.level == 1), "")

    def add(self, paragraph: str, level: int | None = None, anchor: str | None = None) -> None:
        """Add a paragraph. With a level, it is a heading."""
        if paragraph.strip():
            if level is not None:
                end = self.length + len(paragraph)
                self.headings.append(Heading(self.length, end, level, paragraph, anchor))
            self.write(paragraph + "\n\n")

    def add_text(self, text: str, headings: Iterable[Heading]) -> None:
        """Add a chapter or a cell, with headings of its own."""
        shift = self.length
        self.headings += [h._replace(start=h.start + shift, end=h.end + shift) for h in headings]
        self.write(text + "\n\n")

    def begin(self, level: int, title: str = "", anchor: str | None = None) -> None:
        """Start a section whose title is not part of the text."""
        self.headings.append(Heading(self.length, self.length, level, title, anchor))

    def write(self, text: str) -> None:
        self._parts.append(text)
        self.length += len(text)

    def take_from(self, first_part: int) -> str:
        """Remove what has been written since there were so many parts, and return it."""
        text = "".join(self._parts[first_part:])
        del self._parts[first_part:]
        self.length -= len(text)
        return text


def file_document(
    id: str,
    text: str,
    title: str = "",
    headings: Sequence[Heading] = (),
    first_line: int | None = None,
    **fields: Any,
) -> Document:
    """A file's document, with the field ``folder``. With no title, it goes by the file's name.

    `first_line` is given where the text keeps the file's lines.
    """
    folder, _, name = id.removesuffix(".gz").rpartition("/")
    margin = len(text) - len(text.lstrip(" \t\n"))
    first_line = first_line and first_line + text.count("\n", 0, margin)
    text = text.strip(" \t\n")
    fields = {"folder": folder} | fields
    return Document(
        id,
        text,
        " ".join(title.split()) or posixpath.splitext(name)[0],
        fields={name: value for name, value in fields.items() if value not in (None, "", [])},
        sections=_sections(text, headings, margin, first_line),
    )


class Entries:
    """Makes the documents of a file that is a list, with ids such as ``library.bib#holm2019``."""

    def __init__(self, id: str) -> None:
        self._id = id
        self._keys: Counter[str] = Counter()

    def document(self, key: str, title: str, text: str, fields: dict[str, Any]) -> Document:
        """An entry's document. With no key it is known by a hash, since its position can change."""
        key = "".join(key.split()) or short_hash(f"{title}\n{text}".encode())
        self._keys[key] += 1
        number = f" ({self._keys[key]})" * (self._keys[key] > 1)
        document = file_document(self._id, text, title)
        own = {name: value for name, value in fields.items() if value not in (None, "", [])}
        return replace(document, id=f"{self._id}#{key}{number}", fields=own | document.fields)


def short_hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def slides_documents(
    id: str, title: str | None, slides: Sequence[tuple[str, Sequence[str]]]
) -> Iterator[Found]:
    """A presentation's document and its blank slides. A slide is a title and paragraphs."""
    blocks, blank = Blocks(), []
    for number, (heading, paragraphs) in enumerate(slides, 1):
        blocks.begin(1, heading)
        text = "\n".join([heading, *paragraphs]).replace(PAGE_BREAK, "\n").strip()
        blocks.write(text + PAGE_BREAK)
        blank += [] if text else [BlankPage(number)]
    title = stated_title(title) or (slides[0][0] if slides else "")
    yield file_document(id, blocks.text, title, blocks.headings, pages=len(slides))
    yield from blank


def pipe_table(rows: Iterable[Sequence[str]]) -> str:
    """A table as Markdown writes it. The first row is its header, and blank rows are left out."""
    kept = [cells for cells in rows if any(map(str.strip, cells))]
    width = max(map(len, kept), default=0)
    lines = []
    for cells in kept:
        shown = [" ".join(cell.split()).replace("|", "\\|") for cell in cells]
        shown += [""] * (min(width, WIDEST_TABLE) - len(cells))
        lines.append(f"| {' | '.join(shown)} |")
    return "\n".join([*lines[:1], table_rule(width), *lines[1:]]) if lines else ""


def table_rule(width: int) -> str:
    """The line under a table's header."""
    return "|" + "---|" * width


def fence_for(code: str) -> str:
    """The line before and after a block of code. It is longer than any fence within."""
    return "`" * (max(map(len, re.findall("`{3,}", code)), default=2) + 1)


def stated_title(title: str | None) -> str:
    """The title in a file's properties, unless a program made it up."""
    return "" if not title or _PLACEHOLDER_TITLE.fullmatch(title.strip()) else title.strip()


def opening_title(text: str, headings: Sequence[Heading]) -> str:
    """The title or top-level heading that a text opens with, if it does."""
    if headings and headings[0].level <= 1 and not _NOT_BLANK.search(text, 0, headings[0].start):
        return headings[0].title
    return ""


def linked_ids(targets: Iterable[str], id: str) -> list[str]:
    """The ids of the files that relative links lead to, from the file with this id."""
    folder, ids = posixpath.dirname(id), []
    for target in dict.fromkeys(target.strip().partition("#")[0] for target in targets):
        if target and not target.startswith(("/", "http:", "https:")):
            with suppress(ValueError):
                if (url := urlsplit(target)).path and not url.scheme:
                    path = unquote(url.path) + "index.html" * url.path.endswith("/")
                    ids.append(posixpath.normpath(posixpath.join(folder, path)))
    return [link for link in dict.fromkeys(ids) if link != id and not link.startswith("..")]


def _sections(
    text: str, headings: Sequence[Heading], margin: int, line: int | None
) -> tuple[Section, ...]:
    """The text's sections. The headings' offsets include `margin` characters cut from its start."""
    sections = [Section(0, (), line)]
    above: list[Heading] = []
    last = Heading(0, 0, -1, "")
    for heading in headings[: MOST_SECTIONS - 1]:
        start = max(heading.start - margin, sections[-1].start)
        if not _NOT_BLANK.search(text, start):
            break
        while above and above[-1].level >= heading.level:
            above.pop()
        if title := " ".join(heading.title[:_LONGEST_HEADING].split()):
            above.append(heading._replace(title=title))
        # A heading with nothing under it but a subheading is too little to be a passage.
        shares = heading.level > last.level or heading.level == MINOR or not last.title
        body = max(last.end - margin, 0) if shares else sections[-1].start
        if line:
            line += text.count("\n", sections[-1].start, start)
        if not _NOT_BLANK.search(text, body, start):
            start, _, line, _ = sections.pop()
        anchors = (one.anchor for one in [heading, *reversed(above)])
        path = tuple(one.title for one in above)
        sections.append(Section(start, path, line, next(filter(None, anchors), None)))
        last = heading
    return () if sections == [Section(0)] else tuple(sections)
