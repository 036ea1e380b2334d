"""Lists in which each entry is a document: the references of a library, and a calendar's events.

References have the same fields whichever format they came in, and their abstract as their text.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

from gistdex.document import Document
from gistdex.errors import InputError, import_extra
from gistdex.formats.documents.common import Entries, Found, file_document, short_hash
from gistdex.formats.documents.html import without_entities, without_html
from gistdex.formats.documents.text import tex_as_text
from gistdex.formats.opening import InputFile, open_bytes

_LISTS = "authors", "editors", "keywords"
_PROSE = "title", "abstract", "notes"
"""The fields whose lines are joined. Any other field, if no list, keeps its first value."""
_YEAR = re.compile(r"\b\d{4}")
_DOI = re.compile(r"\b10\.\d{4,}/\S+")


def _reference(entries: Entries, values: Mapping[str, list[str]]) -> Document:
    fields: dict[str, Any] = {}
    for name, given in values.items():
        parts = [without_entities(without_html(part)).strip() for part in dict.fromkeys(given)]
        if name == "keywords":
            parts = [word.strip(" *") for part in parts for word in part.split(";")]
        if parts := list(filter(None, parts)):
            fields[name] = (
                parts if name in _LISTS else " ".join(parts if name in _PROSE else parts[:1])
            )
    year = _YEAR.search(fields.get("year", "") + " " + fields.pop("date", ""))
    doi = _DOI.search(" ".join(values.get("doi", ())))
    fields |= {"year": year and int(year[0]), "doi": doi and doi[0]}
    fields.setdefault("authors", fields.pop("initialled", "") and values["initialled"])
    title, text = fields.pop("title", "") or fields.get("journal", ""), fields.pop("abstract", "")
    key = fields.get("key") or fields.get("pmid") or fields["doi"]
    key = key or short_hash(repr([title, fields["authors"], fields["year"]]).encode())
    return entries.document(key, title, text, fields)


def _by_tag(**tags: str) -> dict[str, str]:
    return {tag: name for name, own in tags.items() for tag in own.split()}


# Formats in which each line starts with a tag


class _Dialect(NamedTuple):
    line: re.Pattern[str]
    """Matches a line's tag, and what lies between that and its value."""
    first: str
    """The tag that opens a reference."""
    names: dict[str, str]


_RIS = _Dialect(
    re.compile(r"([A-Z][A-Z0-9]) {1,2}-(?: |$)"),
    "TY",
    _by_tag(
        type="TY", title="TI T1 CT", abstract="AB N2", authors="AU A1", editors="A2 ED",
        year="PY Y1", date="DA", journal="JF JO JA T2 BT", keywords="KW", doi="DO", url="UR",
        notes="N1 RN", publisher="PB", volume="VL", issue="IS", language="LA", isbn="SN",
    ),
)  # fmt: skip
_PUBMED = _Dialect(
    re.compile(r"(?=[A-Z][A-Z ]{3}-)([A-Z]+) *- ?"),
    "PMID",
    _by_tag(
        pmid="PMID", type="PT", title="TI", abstract="AB OAB", authors="FAU CN", initialled="AU",
        editors="FED", year="DP", journal="JT BTI", keywords="MH OT", doi="LID AID",
        publisher="PB", volume="VI", issue="IP", language="LA",
    ),
)  # fmt: skip
_WEB_OF_SCIENCE = _Dialect(
    re.compile(r"([A-Z][A-Z0-9])(?: |$)"),
    "PT",
    _by_tag(
        type="DT", title="TI", abstract="AB", authors="AF", initialled="AU", year="PY",
        journal="SO", keywords="DE ID", doi="DI", publisher="PU", volume="VL", issue="IS",
        language="LA",
    ),
)  # fmt: skip
_ENDNOTE = _Dialect(
    re.compile(r"(%\S)(?: |$)"),
    "%0",
    _by_tag(
        type="%0", title="%T", abstract="%X", authors="%A", editors="%E", year="%D",
        journal="%J %B", keywords="%K", doi="%R", url="%U", notes="%Z", publisher="%I",
        volume="%V", issue="%N", language="%G", isbn="%@",
    ),
)  # fmt: skip
_TYPESET_DASH = re.compile(r"^([A-Z][A-Z\d ]{3})[–—]", re.MULTILINE)  # after a word processor
_FIRST_TAG = re.compile(r"^ *(?:(TY {1,2}- )|(PMID- )|(PT [A-Z] *$)|(%0 ))", re.MULTILINE)


def read_references(file: InputFile, id: str) -> Iterator[Found]:
    """RIS, and the lists of PubMed, Web of Science and EndNote, which differ only in their tags."""
    source = "".join(file.pieces()).replace("\ufeff", "").replace("\xa0", " ")
    source = _TYPESET_DASH.sub(r"\1-", source)
    if not (first := _FIRST_TAG.search(source)):
        yield file_document(id, source, first_line=1)
        return
    dialect = (_RIS, _PUBMED, _WEB_OF_SCIENCE, _ENDNOTE)[(first.lastindex or 0) - 1]
    if dialect is _PUBMED:  # It wraps long keywords, whereas the others give each a line.
        source = re.sub(r" *\n {4,}", " ", source)
    names, entries = {dialect.first: "medium"} | dialect.names, Entries(id)
    for block in re.split(rf"(?m)^(?={dialect.first}[ -])", source[first.start() :].lstrip())[1:]:
        values, name = defaultdict(list), None
        for line in filter(str.strip, block.split("\n")):
            if tag := dialect.line.match(line):  # A line with no tag continues the one before.
                name, line = names.get(tag[1]), line[tag.end() :]
            if name:
                values[name].append(line.strip())
        yield _reference(entries, dict(values))


# BibTeX

_BIBTEX_NAMES = {"author": "authors", "editor": "editors", "journaltitle": "journal"}
_BIBTEX_NAMES |= {"booktitle": "journal", "note": "notes", "annote": "notes", "number": "issue"}
_VERBATIM = "url", "doi", "file", "eprint"
_BIBTEX_PIECE = re.compile(r'[{}"#]|\\.|[^{}"#\\]+', re.DOTALL)

logging.getLogger("bibtexparser").addHandler(logging.NullHandler())  # Its failures are reported.


class _Strings:
    """A file's abbreviations. They can stand for one another, and so are a kind of compression."""

    def __init__(self, file: InputFile, size: int) -> None:
        self.known: dict[str, str] = {}
        self._file, self._size, self._expanded = file, size, 0

    def expanded(self, value: str) -> str:
        """A value's text. A # joins numbers, abbreviations and parts in braces or quotes."""
        parts, depth, is_quoted = [], 0, False
        for piece in _BIBTEX_PIECE.findall(value):
            depth -= piece == "}"
            if piece == '"' and not depth:
                is_quoted = not is_quoted
            elif depth or is_quoted:
                parts.append(piece)
            elif piece not in "{}#":
                parts.append(self.known.get(piece.strip().lower(), piece.strip()))
            depth += piece == "{"
        self._expanded += sum(map(len, parts))
        self._file.allowance.check(self._file.name, self._size, self._expanded)
        return "".join(parts)


def read_bibtex(file: InputFile, id: str) -> Iterator[Found]:
    bibtex = import_extra("bibtexparser", "files", f"reading {file.name}")
    source, entries = "".join(file.pieces()), Entries(id)
    strings = _Strings(file, len(source))
    blocks = bibtex.parse_string(re.sub(r"(?m)^[ \t]*%.*", "", source), parse_stack=[]).blocks
    is_list = False
    for block in blocks:
        # A repeated key or field counts as a failure, but the entry has been read.
        one = getattr(block, "ignore_error_block", block)
        if isinstance(one, bibtex.model.String):
            strings.known[one.key.lower()] = strings.expanded(one.value)
        elif isinstance(one, bibtex.model.Entry):
            is_list = True
            yield _reference(entries, _bibtex_values(one, strings))
        elif one is None:
            yield InputError(
                f"{file.name}, line {block.start_line + 1}: this entry cannot be read; "
                "check its braces and commas"
            )
    if not is_list:
        yield file_document(id, source, first_line=1)


def _bibtex_values(entry: Any, strings: _Strings) -> dict[str, list[str]]:
    values = defaultdict(list, key=[entry.key], type=[entry.entry_type.lower()])
    for field in entry.fields:
        name = (field.key.lower().split() or [""])[-1]  # A comment before it is part of the key.
        name = _BIBTEX_NAMES.get(name, name)
        value = " ".join(strings.expanded(field.value).split())
        if name in ("authors", "editors"):
            # Braces make one name of {Barnes and Noble}.
            parts = re.split(r" (?:and|AND) (?![^{]{0,200}\})", value)
        else:
            parts = value.split(",") if name == "keywords" and ";" not in value else [value]
        values[name] += parts if name in _VERBATIM else map(tex_as_text, parts)
    return values


# Calendars


def read_calendar(file: InputFile, id: str) -> Iterator[Found]:
    icalendar = import_extra("icalendar", "files", f"reading {file.name}")
    # A long line is folded between bytes, which some programs do in the middle of a letter.
    unfolded = re.sub(rb"\r*\n[ \t]", b"", b"".join(file.blocks_without_mark()))
    with open_bytes(unfolded, file.encoding, file.name, file.allowance) as inner:
        source = re.sub(r"(?m)(?<![ \t])[ \t]+$", "", "".join(inner.pieces()))
    entries = Entries(id)
    calendars = icalendar.Calendar.from_ical(source, multiple=True)
    if source.strip() and not calendars:
        raise ValueError("it is cut short")
    for event in (one for calendar in calendars for one in calendar.walk()):
        if event.name in ("VEVENT", "VTODO", "VJOURNAL"):
            yield _event(entries, event)


def _event(entries: Entries, event: Any) -> Document:
    def every(*names: str) -> list[Any]:
        values = (event.get(name, []) for name in names)
        return [one for value in values for one in (value if type(value) is list else [value])]

    def moment(*names: str) -> str | None:
        days = (value.dt for value in every(*names) if not isinstance(value, str))  # if garbled
        return next((day.isoformat() for day in days if isinstance(day, date)), None)

    def people(name: str) -> list[str]:
        addresses = ((one.params.get("CN"), re.sub("(?i)^mailto:", "", one)) for one in every(name))
        return [f"{name} <{address}>" if name else address for name, address in addresses]

    texts = every("DESCRIPTION", "COMMENT") or every("X-ALT-DESC")
    fields = {
        "date": moment("DTSTART", "DUE"),
        "end": moment("DTEND"),
        "location": " ".join(every("LOCATION")),
        "organizer": ", ".join(people("ORGANIZER")),
        "attendees": people("ATTENDEE"),
        "tags": [str(tag) for tags in every("CATEGORIES") for tag in tags.cats],
    }
    title = " ".join(every("SUMMARY"))
    identity = (
        [*map(str, every("UID")), moment("RECURRENCE-ID")]
        if "UID" in event
        else [title, fields["date"]]
    )
    text = "\n\n".join(without_html(str(text)) for text in texts)
    return entries.document(short_hash(repr(identity).encode()), title, text, fields)
