"""Rows of an id and the fields to change."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from gistdex.document import Document
from gistdex.errors import InputError
from gistdex.formats.options import Reading
from gistdex.formats.records.fieldtypes import FieldTypes
from gistdex.formats.records.labels import labels_in
from gistdex.formats.records.mapping import Roles, usual_roles
from gistdex.formats.records.rows import SAMPLE, Columns, id_in, prose_in
from gistdex.formats.records.values import TooDeep
from gistdex.formats.tables.jsonrows import too_deep
from gistdex.formats.tables.table import Table, column_key


@dataclass(frozen=True)
class Patch:
    """None leaves the title or the labels as they are, and removes a field."""

    id: str
    place: str
    title: str | None
    texts: dict[str, str]
    """By the names of their columns."""
    labels: tuple[str, ...] | None
    fields: dict[str, Any]


def patches_in(table: Table, reading: Reading, types: FieldTypes) -> Iterator[Patch]:
    """An empty cell, or a frame's NaN, changes nothing. A null removes the field."""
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
        if roles.id is None or not (id := id_in(row[roles.id], place)):
            raise InputError(f"{place} has no id: give it one, or name its field with --id FIELD")
        try:
            yield _patch(id if table.typed else id.strip(), place, row, roles, columns, reading)
        except TooDeep:
            raise too_deep(place) from None


def _record(row: Any, place: str) -> dict[Any, Any]:
    """With the fields beside the id, and not under ``fields`` as `export` writes them."""
    if isinstance(row, InputError):
        raise row
    row = row.to_dict() if isinstance(row, Document) else row
    if not isinstance(row, Mapping):
        raise InputError(f'{place} is not a record: give one such as {{"id": "1", "price": 5}}')
    if not isinstance(row.get("fields"), Mapping):
        return dict(row)
    return {**row["fields"], **{k: v for k, v in row.items() if k not in ("fields", "sections")}}


def _patch(
    id: str, place: str, row: dict[Any, Any], roles: Roles, columns: Columns, reading: Reading
) -> Patch:
    is_typed = columns.table.typed
    given = {
        key: value
        for key, value in row.items()
        if columns.value(value) is not None or (value is None and is_typed)
    }
    others = [key for key in given if key not in (roles.id, roles.title, roles.label, *roles.text)]
    removed = {columns.name(key, row): None for key in others if given[key] is None}
    return Patch(
        id,
        place,
        prose_in(given[roles.title], columns.table, reading) if roles.title in given else None,
        {str(k): prose_in(given[k], columns.table, reading) for k in roles.text if k in given},
        labels_in(given[roles.label], reading.label_separator) if roles.label in given else None,
        columns.fields(row, others) | removed,
    )
