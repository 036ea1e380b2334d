"""Reading the tables of any file, or a few set columns, as of queries, judgements and labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.delimited import read_delimited
from gistdex.formats.tables.jsonrows import read_json
from gistdex.formats.tables.parquet import read_parquet
from gistdex.formats.tables.table import Header, Table, column_key, is_blank
from gistdex.formats.tables.workbooks import Sheet, ods_sheets, tables_of, xls_sheets, xlsx_sheets

TABLE_READERS: dict[str, Callable[[InputFile, Header], Iterator[Table]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
}


def read_tables(file: InputFile, header: Header) -> Iterator[Table]:
    """The tables of a file, in the format that its suffix names, or else that it opens with."""
    if file.suffix in TABLE_READERS:
        return TABLE_READERS[file.suffix](file, header)
    if file.head.startswith(b"PAR1"):
        return read_parquet(file, header)
    if read_sheets := workbook_reader(file):
        return tables_of(file.name, read_sheets(file), header)
    if file.opening.startswith(("{", "[")):
        return read_json(file, header)
    return read_delimited(file, header)


def workbook_reader(file: InputFile) -> Callable[[InputFile], list[Sheet]] | None:
    """The function that reads a workbook's sheets, or None. Many a .xls is separated text."""
    if file.suffix == ".ods" or b"opendocument.spreadsheet" in file.head[:100]:
        return ods_sheets
    if file.suffix in (".xlsx", ".xlsm") or file.head.startswith(b"PK\x03\x04"):
        return xlsx_sheets
    return xls_sheets if file.head.startswith(b"\xd0\xcf\x11\xe0") else None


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


def _likeness(row: Any, header: Header, width: int) -> tuple[int, bool]:
    """How well a sheet's first row fits: by the columns' names, or else by their number."""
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
