"""What a user stores."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple

PAGE_BREAK = "\f"
"""Ends each page in the text of a paged document, so that a passage can tell its page."""

DERIVED_TYPES = {"modified": "date", "kind": "text", "role": "text", "file": "text"}
"""The fields that `Document.derived` can have."""

MOST_SECTIONS = 100_000
"""In one document. Later headings of a file are read as ordinary text."""


class Section(NamedTuple):
    """A part of a document that can be cited: a heading's text, a slide, a page or a definition.

    It runs to the start of the next section.
    """

    start: int
    """Where it starts in the document's text, in characters."""
    heading: tuple[str, ...] = ()
    """The headings above it, outermost first."""
    line: int | None = None
    """Its first line in the file, from 1. None where the text does not keep the file's lines."""
    anchor: str | None = None
    """What follows ``#`` in a link to it."""


@dataclass(frozen=True, slots=True)
class Document:
    """`title` and `text` are searched. `fields` holds any JSON values, to show and filter on."""

    id: str
    text: str
    title: str = ""
    labels: tuple[str, ...] = ()
    fields: dict[str, Any] = field(default_factory=dict)
    parts: dict[str, tuple[int, int]] = field(default_factory=dict, compare=False, repr=False)
    """Where each field lies in `text`, if that was joined from several."""
    sections: tuple[Section, ...] = field(default=(), compare=False, repr=False)
    """The structure of `text`, in order, starting at 0. Rows of a table have none."""
    derived: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The fields that describe its file, such as `modified` and `kind`. They are not searched.

    An index gives them among `fields` too, unless the document has a field of the same name.
    """

    def locate(self, offset: int) -> Section:
        """The headings, line and anchor of the passage that starts at this offset in `text`."""
        if not self.sections:
            return Section(offset)
        start, heading, line, anchor = self.section_at(offset)
        return Section(
            offset, heading, line and line + self.text.count("\n", start, offset), anchor
        )

    def section_at(self, offset: int) -> Section:
        """The section that holds this offset in `text`. The document must have sections."""
        return self.sections[bisect_right(self.sections, offset, key=itemgetter(0)) - 1]

    @property
    def first_line(self) -> int:
        """The number of the line that `text` starts with. Front matter can lie before it."""
        return self.locate(0).line or 1

    def lines(self, first: int = 1, last: int | None = None) -> str:
        """The lines from `first` to `last`, both included, numbered as passages number them."""
        stop = None if last is None else max(last - self.first_line + 1, 0)
        return "\n".join(self.text.split("\n")[max(first - self.first_line, 0) : stop])

    def to_dict(self) -> dict[str, Any]:
        """The record that `export` writes and `index` restores."""
        record: dict[str, Any] = {
            "id": self.id,
            "title": self.title,
            "text": self.text,
            "labels": list(self.labels),
            "fields": self.fields,
        }
        if self.sections:
            record["sections"] = [[s.start, list(s.heading), *s[2:]] for s in self.sections]
        if self.derived:
            record["derived"] = self.derived
        return record


def sections_from(rows: Iterable[Sequence[Any]]) -> tuple[Section, ...]:
    """Sections from their JSON form, in which each is a list of its four values."""
    return tuple(Section(start, tuple(heading), *rest) for start, heading, *rest in rows)


def joined(texts: Mapping[str, str]) -> tuple[str, dict[str, tuple[int, int]]]:
    """Several fields as one text, and where each lies in it."""
    text, parts = "", {}
    for name, prose in texts.items():
        text += "\n\n" * bool(text and prose) + prose
        parts[name] = len(text) - len(prose), len(text)
    return text, parts


def packed(document: Document) -> list[Any]:
    """All of a document as JSON values, from which `unpacked` makes it again."""
    d = document
    sections = list(map(tuple, d.sections))
    return [d.id, d.text, d.title, d.labels, d.fields, d.parts, sections, d.derived]


def unpacked(values: Sequence[Any]) -> Document:
    id, text, title, labels, fields, parts, sections, *derived = values
    spans = {name: tuple(span) for name, span in parts.items()}
    return Document(
        id, text, title, tuple(labels), fields, spans, sections_from(sections), *derived
    )


def storable_id(id: str) -> str:
    """An id as it is stored and looked up. A byte of a name that is not UTF-8 is spelled out."""
    return id if id.isascii() else id.encode(errors="backslashreplace").decode()
