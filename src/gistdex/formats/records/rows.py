"""From the rows of one table to documents, or to changes of documents."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import orjson

from gistdex.document import MOST_SECTIONS, Document, Section, joined, sections_from, storable_id
from gistdex.errors import InputError
from gistdex.formats.documents.html import without_entities, without_html
from gistdex.formats.opening import too_long
from gistdex.formats.options import Reading
from gistdex.formats.records.fieldtypes import FieldTypes, Notify
from gistdex.formats.records.labels import labels_in
from gistdex.formats.records.mapping import (
    USUAL_NAMES,
    Roles,
    possible_ids,
    require_named,
    roles_of,
    usual_roles,
)
from gistdex.formats.records.values import TooDeep, plain
from gistdex.formats.tables.jsonrows import too_deep
from gistdex.formats.tables.table import COMMENTS, Table, cell_text, column_key
from gistdex.limits import LONGEST_DOCUMENT

SAMPLE = 1_000
"""Types are inferred from this many rows of each table."""

_EXPORTED = {"id", "title", "text", "labels", "fields"}
_MOST_SHAPES = 1_000
_HOPELESS = 20
"""A table that opens with this many bad rows is not one of documents."""
_NO_ID = {
    "", "-", "total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totaal",
    "totale", "итого", "合计", "合計",
}  # fmt: skip


class Columns:
    """Converts the values of a table's fields. Each field's type is told from the sample."""

    def __init__(self, sample: list[dict[Any, Any]], table: Table, types: FieldTypes) -> None:
        self.table, self._types = table, types
        self.value = plain if table.typed else _cell_value
        self._converters: dict[Any, tuple[str, Callable[[Any], Any]]] = {}
        self._samples = defaultdict(list)
        for row in sample:
            for key, value in row.items():
                self._samples[key].append(value)

    def fields(self, row: dict[Any, Any], keys: Iterable[Any]) -> dict[str, Any]:
        fields = {}
        for key in keys:
            if (value := self.value(row[key])) is not None:
                name, convert = self._converters.get(key) or self._converter(key, value, row)
                if (value := convert(value)) is not None:
                    fields[name] = value
        return fields

    def name(self, key: Any, row: dict[Any, Any]) -> str:
        name = plain(str(key))
        return name if (spelling := self._types.spelling(name)) in row else spelling

    def _converter(self, key: Any, first: Any, row: dict[Any, Any]) -> tuple[str, Any]:
        name, sample = self.name(key, row), [first]
        for given in self._samples.get(key, ()):
            with suppress(TooDeep):  # That is the fault of another row, and is told there.
                if (value := self.value(given)) is not None:
                    sample.append(value)
        if (convert := self._types.converter(name, sample, self.table)) is None:
            return name, plain
        self._converters[key] = name, convert
        return name, convert


class RowReader:
    """Reads one table. Rows with the same keys share the work of telling what each key holds."""

    def __init__(self, table: Table, reading: Reading, types: FieldTypes, notify: Notify) -> None:
        self._table = table
        self._reading = reading
        self._types = types
        self._notify = notify
        self._sample: list[dict[Any, Any]] = []
        self._shapes: dict[tuple[Any, ...], Roles] = {}
        self._columns = Columns([], table, types)
        self._told_of_hashing = False

    def documents(
        self, look_ahead: bool, refuse: Callable[[InputError], None]
    ) -> Iterator[tuple[Document, str]]:
        """Each row's document and place. `refuse` hears of each bad row, and may raise."""
        table = self._table
        head = list(islice(table.rows, SAMPLE if look_ahead else 1))
        self._sample = [row for _, row in head if isinstance(row, dict) and not is_exported(row)]
        if self._sample:
            self._announce(look_ahead)
            self._columns = Columns(self._sample, table, self._types)
        prefix = f"{table.name}, {table.unit} "
        any_read = False
        for tried, (number, row) in enumerate(chain(head, table.rows), 1):
            place = f"{prefix}{number}"
            try:
                document = self._document(row, place)
            except (TooDeep, InputError) as error:
                problem = error if isinstance(error, InputError) else too_deep(place)
                if tried >= _HOPELESS and not any_read:
                    raise InputError(f"{problem} (no row before it can be read either)") from None
                refuse(problem)
                continue
            if document is not None:
                any_read = True
                yield document, place

    def _announce(self, whole_sample: bool) -> None:
        name = self._table.name
        keys = list(dict.fromkeys(chain.from_iterable(self._sample)))
        # One row, which is all that a pipe shows, may well lack a title or a label.
        require_named(keys, self._reading, USUAL_NAMES if whole_sample else ("id", "text"), name)
        roles = roles_of(keys, self._reading, name)
        self._sample = [row for row in self._sample if not self._is_aside(row, roles)]
        mapping = roles.describe()
        self._notify(f"mapping {mapping}", f"{name}: {mapping}")

    def _document(self, row: Any, place: str) -> Document | None:
        if type(row) is not dict:
            if isinstance(row, InputError):
                raise row
            if isinstance(row, Document):
                return storable(row, self._types, place)
            if not isinstance(row, Mapping):
                raise InputError(
                    f"{place} is {type(row).__name__}, not a record: "
                    'give one such as {"id": "1", "text": "..."}'
                )
            row = dict(row)
        if "fields" in row and is_exported(row):
            return storable(Document(**row), self._types, place)
        roles = self._shapes.get(tuple(row)) or self._roles(row, place)
        return self._mapped(row, roles, place)

    def _mapped(self, row: dict[Any, Any], roles: Roles, place: str) -> Document | None:
        id = "" if roles.id is None else id_in(row[roles.id], place)
        title, text, parts = self._prose(row, roles, prose_in)
        if not self._table.typed:
            id = id.strip()
            if self._is_aside(row, roles):
                message = f"{place} has no id, title or text, and such rows are passed over"
                self._notify(f"totals in {self._table.name}", message)
                return None
        if len(text) + len(title) > LONGEST_DOCUMENT:
            raise too_long(place)
        labels: tuple[str, ...] = ()
        if roles.label is not None:
            labels = labels_in(row[roles.label], self._reading.label_separator)
        fields = self._columns.fields(row, roles.others) if roles.others else {}
        id = id or self._hash(*self._prose(row, roles, _hashed_prose)[:2], fields, roles)
        return Document(id, text, title, labels, fields, parts)

    def _prose(
        self, row: dict[Any, Any], roles: Roles, read: Callable[[Any, Table, Reading], str]
    ) -> tuple[str, str, dict[str, tuple[int, int]]]:
        """The title, the text, and the places in it of the fields that it was joined from."""
        table, reading = self._table, self._reading
        title = "" if roles.title is None else read(row[roles.title], table, reading)
        if len(roles.text) == 1:
            return title, read(row[roles.text[0]], table, reading), {}
        return title, *joined({plain(str(k)): read(row[k], table, reading) for k in roles.text})

    def _is_aside(self, row: dict[Any, Any], roles: Roles) -> bool:
        """Whether a sheet's row holds totals or units, rather than a document."""
        if self._table.typed or roles.id is None:
            return False
        return cell_text(row[roles.id]).casefold().rstrip(":") in _NO_ID and all(
            cell_text(row.get(key)) in ("", "-") for key in (roles.title, *roles.text)
        )

    def _roles(self, row: dict[Any, Any], place: str) -> Roles:
        if len(self._shapes) >= _MOST_SHAPES:
            self._shapes.clear()
        roles = self._shapes[tuple(row)] = roles_of(
            tuple(row), self._reading, place, bool(self._sample)
        )
        return roles

    def _hash(self, title: str, text: str, fields: dict[str, Any], roles: Roles) -> str:
        if not self._told_of_hashing and (
            roles.others or roles.title or self._table.unit != "record"
        ):
            self._tell_of_hashing(roles)
        fields = {name: value for name, value in fields.items() if name != COMMENTS}
        content = orjson.dumps([title, text, fields], option=orjson.OPT_SORT_KEYS)
        return hashlib.blake2b(content, digest_size=8).hexdigest()

    def _tell_of_hashing(self, roles: Roles) -> None:
        self._told_of_hashing = True
        options = " or ".join(f"--id {name!r}" for name in possible_ids(roles.others, self._sample))
        self._notify(
            "hashed ids",
            f"{self._table.name}: rows with no id are known by a hash of their content, so an "
            "edited row will arrive as a new document" + (options and f"; {options} could serve"),
        )


def storable(document: Document, types: FieldTypes, place: str) -> Document:
    """A finished document, from `export`, a file or Python, with plain values throughout."""
    try:
        id = id_in(document.id, place)
        if not id or not isinstance(document.fields, Mapping):
            raise InputError(f"{place}: give the document an id, and its fields as a dictionary")
        fields = {plain(str(name)): plain(value) for name, value in document.fields.items()}
        derived = plain(document.derived) if isinstance(document.derived, dict) else {}
        derived = {name: value for name, value in derived.items() if fields.get(name) == value}
        fields = {n: types.keep(n, value) for n, value in fields.items() if n not in derived}
        text, title = _prose(document.text), _prose(document.title)
        labels = labels_in(document.labels, None)
        sections = _sections(document.sections, text, place) if document.sections else ()
    except TooDeep:
        raise too_deep(place) from None
    if len(text) + len(title) > LONGEST_DOCUMENT:
        raise too_long(place)
    return Document(id, text, title, labels, fields, document.parts, sections, derived)


def _sections(given: Any, text: str, place: str) -> tuple[Section, ...]:
    with suppress(TypeError, ValueError):
        sections = sections_from(given)
        starts = [section.start for section in sections]
        in_order = starts == sorted(set(starts)) and starts[0] == 0 and starts[-1] <= len(text)
        if in_order and len(sections) <= MOST_SECTIONS and all(map(_is_typed, sections)):
            words = "".join(word for s in sections for word in (*s.heading, s.anchor or ""))
            return sections if plain(words) == words else sections_from(plain(sections))
    raise InputError(
        f"{place}: its sections do not fit its text; each is [start, headings, line, anchor], "
        f"in order from 0, and there are at most {MOST_SECTIONS:,}: correct or remove them"
    )


def _is_typed(section: Section) -> bool:
    start, heading, line, anchor = section
    return (
        type(start) is int
        and all(type(part) is str for part in heading)
        and (line is None or type(line) is int)
        and (anchor is None or type(anchor) is str)
    )


def id_in(value: Any, place: str) -> str:
    if type(value) is str:
        return storable_id(value)
    value = plain(value)
    if isinstance(value, dict) and list(value) == ["$oid"]:  # as MongoDB exports it
        value = value["$oid"]
    if isinstance(value, list | dict):
        raise InputError(f"{place}: the id is not a single value; name another with --id FIELD")
    return cell_text(value)


def _cell_value(cell: Any) -> Any:
    return (plain(cell.strip()) or None) if isinstance(cell, str) else plain(cell)


def is_exported(row: dict[Any, Any]) -> bool:
    return row.keys() - {"sections", "derived"} == _EXPORTED and isinstance(row["fields"], dict)


def prose_in(value: Any, table: Table, reading: Reading) -> str:
    """A title or a text. If a file gives it as HTML, it is read as a browser shows it."""
    text = value if type(value) is str and value.isascii() else _prose(value)
    if not ("<" in text or "&" in text) or reading.literal or not table.is_file:
        return text
    return without_entities(text) if (shown := without_html(text)) is text else shown


def _hashed_prose(value: Any, table: Table, reading: Reading) -> str:
    """The text that an id is hashed from. If it followed `prose_in`, stored ids would change."""
    return _prose(value) if table.typed or reading.literal else without_html(_prose(value))


def _prose(value: Any) -> str:
    """A title or a text. One given in parts, such as a list of paragraphs, is joined."""
    value = plain(value)
    if isinstance(value, (list, dict)):
        parts = value.values() if isinstance(value, dict) else value
        return "\n\n".join(filter(None, map(_prose, parts)))
    return value if isinstance(value, str) else cell_text(value)


# Changes


@dataclass(frozen=True)
class Patch:
    """A change to one document. None leaves the title or labels alone, and removes a field."""

    id: str
    place: str
    title: str | None
    texts: dict[str, str]
    """The new texts, by the names of their columns."""
    labels: tuple[str, ...] | None
    fields: dict[str, Any]


def patches_in(table: Table, reading: Reading, types: FieldTypes) -> Iterator[Patch]:
    """A patch for each row. An empty cell or a NaN changes nothing, and a null removes a field."""
    rows = ((number, _record(row, table.place(number))) for number, row in table.rows)
    head = list(islice(rows, SAMPLE))
    columns = Columns([row for _, row in head], table, types)
    known = {column_key(name) for name in types.types}
    known -= {
        column_key(name) for name in (reading.id, reading.title, reading.label, *reading.text)
    }
    reading = replace(reading, label=reading.label or "labels")
    for number, row in chain(head, rows):
        place = table.place(number)
        # A field of the index stays one, even if its name is usual for a text.
        roles = usual_roles([key for key in row if column_key(key) not in known - {"id"}], reading)
        try:
            yield _patch(place, row, roles, columns, reading)
        except TooDeep:
            raise too_deep(place) from None


def _record(row: Any, place: str) -> dict[Any, Any]:
    """The row with its fields beside the id, and not under ``fields`` as `export` writes them."""
    if isinstance(row, InputError):
        raise row
    row = row.to_dict() if isinstance(row, Document) else row
    if not isinstance(row, Mapping):
        raise InputError(f'{place} is not a record: give one such as {{"id": "1", "price": 5}}')
    if not isinstance(row.get("fields"), Mapping):
        return dict(row)
    derived = row["derived"] if isinstance(row.get("derived"), Mapping) else {}
    fields = {
        name: value for name, value in row["fields"].items() if (name, value) not in derived.items()
    }
    return fields | {k: v for k, v in row.items() if k not in ("fields", "sections", "derived")}


def _patch(
    place: str, row: dict[Any, Any], roles: Roles, columns: Columns, reading: Reading
) -> Patch:
    if roles.id is None or not (id := id_in(row[roles.id], place)):
        raise InputError(f"{place} has no id: give it one, or name its field with --id FIELD")
    is_typed = columns.table.typed
    given = {
        key: value
        for key, value in row.items()
        if columns.value(value) is not None or (value is None and is_typed)
    }
    others = [key for key in given if key not in (roles.id, roles.title, roles.label, *roles.text)]
    removed = {columns.name(key, row): None for key in others if given[key] is None}
    return Patch(
        id if is_typed else id.strip(),
        place,
        prose_in(given[roles.title], columns.table, reading) if roles.title in given else None,
        {str(k): prose_in(given[k], columns.table, reading) for k in roles.text if k in given},
        labels_in(given[roles.label], reading.label_separator) if roles.label in given else None,
        columns.fields(row, others) | removed,
    )
