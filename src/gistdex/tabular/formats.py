"""Which reader a file of rows needs."""

from collections.abc import Callable, Iterator

from gistdex.tabular.delimited import read_delimited
from gistdex.tabular.jsonrows import read_json
from gistdex.tabular.opening import InputFile
from gistdex.tabular.parquet import read_parquet
from gistdex.tabular.table import Header, Table
from gistdex.tabular.workbook import read_workbook

TABLE_READERS: dict[str, Callable[[InputFile, Header], Iterator[Table]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".tab": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": read_parquet,
}


def read_tables(file: InputFile, header: Header) -> Iterator[Table]:
    """The tables of a file, in the format that its suffix names, or else that it opens with."""
    if file.suffix in TABLE_READERS:
        return TABLE_READERS[file.suffix](file, header)
    if file.head.startswith(b"PAR1"):
        return read_parquet(file, header)
    if file.head.startswith(b"PK\x03\x04"):
        return read_workbook(file, header)
    if file.opening.startswith(("{", "[")):
        return read_json(file, header)
    return read_delimited(file, header)
