"""Small files with a few set columns and perhaps no header: queries, judgements and labels."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.formats import read_tables
from gistdex.formats.tables.table import Header, column_key, is_blank


def read_columns(
    file: InputFile, columns: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, list[Any]]]:
    """Each row's place, and its value for each of `columns`.

    `columns` maps what a column holds to the names that it goes by, the likeliest first. Columns
    with none of those names are taken in order, if the table has no others.
    """
    header = Header({column_key(name) for names in columns.values() for name in names}, True)
    opened = [
        (table, first) for table in read_tables(file, header) for first in islice(table.rows, 1)
    ]
    if not opened:
        return
    table, first = max(opened, key=lambda pair: _likeness(pair[1][1], header, len(columns)))
    for number, row in chain([first], table.rows):
        place = table.place(number)
        if isinstance(row, InputError):
            raise row
        if not isinstance(row, dict):
            raise InputError(f"{place} is not an object: give it {' and '.join(columns)}")
        yield place, _picked(place, row, columns, by_order=not table.typed)


def cell_text(value: Any) -> str:
    """A cell as an id or a label. Spreadsheets and frames hold 7 as 7.0."""
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return str(value).strip()


def _likeness(row: Any, header: Header, width: int) -> tuple[int, bool]:
    """Of a workbook's sheets, the one to read has the columns' names, or else their number."""
    return (header.matches(list(row)), len(row) == width) if isinstance(row, dict) else (0, False)


def _picked(
    place: str, row: dict[str, Any], columns: Mapping[str, Sequence[str]], by_order: bool
) -> list[Any]:
    others = {column_key(name): name for name in row}
    found = [
        next((others.pop(key) for key in map(column_key, names) if key in others), None)
        for names in columns.values()
    ]
    spare = list(others.values()) if by_order else []
    while len(spare) > found.count(None) and is_blank(row[spare[-1]]):
        spare.pop()
    if None in found and len(spare) != found.count(None):
        wanted = ", ".join(names[0] for names in columns.values())
        raise InputError(
            f"{place}: cannot tell the {list(columns)[found.index(None)]} among "
            f"{', '.join(row)}; name the columns {wanted}"
        )
    return [row[name or spare.pop(0)] for name in found]
