"""Which reader a file of rows needs."""

from collections.abc import Callable, Iterator

from gistdex.formats.opening import InputFile
from gistdex.formats.tables.delimited import read_delimited
from gistdex.formats.tables.jsonrows import read_json
from gistdex.formats.tables.ods import ods_sheets
from gistdex.formats.tables.parquet import read_parquet
from gistdex.formats.tables.sheets import Sheet, tables_of
from gistdex.formats.tables.table import Header, Table
from gistdex.formats.tables.xls import xls_sheets
from gistdex.formats.tables.xlsx import xlsx_sheets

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
    """None if the file is no workbook. Many programs give the suffix .xls to separated text."""
    if file.suffix == ".ods" or b"opendocument.spreadsheet" in file.head[:100]:
        return ods_sheets
    if file.suffix in (".xlsx", ".xlsm") or file.head.startswith(b"PK\x03\x04"):
        return xlsx_sheets
    return xls_sheets if file.head.startswith(b"\xd0\xcf\x11\xe0") else None
