"""Parquet files, a batch of rows at a time."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

from gistdex.errors import import_extra
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.table import FRAME_INDEX, Header, Table

_BATCH = 1_000
_PARTITION = re.compile(r"(\w+)=(.*)")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_parquet(file: InputFile, header: Header) -> Iterator[Table]:
    yield Table(file.name, "row", enumerate(_records(file, header.complete), 1))


def _records(file: InputFile, complete: bool) -> Iterator[dict[str, Any]]:
    parquet = import_extra("pyarrow.parquet", "files", f"reading {file.name}")
    with file.parsed_as("Parquet"):
        stream = file.seekable()
        table = parquet.ParquetFile(stream)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        expanded = sum(group.total_byte_size for group in groups)
        file.allowance.check(file.name, stream.seek(0, os.SEEK_END), expanded)
        partition = _partition(file.name) if complete else {}
        columns = [name for name in table.schema_arrow.names if "__index_level_" not in name]
        if complete and _index_holds_ids(table):
            columns.append(FRAME_INDEX)
        for batch in table.iter_batches(_BATCH, columns=columns):
            rows = _in_microseconds(batch).to_pylist(maps_as_pydicts="lossy")
            yield from (partition | row for row in rows) if partition else rows


def _index_holds_ids(table: Any) -> bool:
    """Whether pandas saved an unnamed index of one level, that is more than the rows' numbers."""
    names = table.schema_arrow.names
    if FRAME_INDEX not in names or "__index_level_1__" in names:
        return False
    index = table.read([FRAME_INDEX])[0]
    first = index[:_BATCH].to_pylist()
    return len(index.unique()) == len(index) and first != list(range(len(first)))


def _partition(path: str) -> dict[str, Any]:
    """The columns that Hive, Spark and pandas keep in folders' names, such as ``year=2024``."""
    matches = takewhile(bool, map(_PARTITION.fullmatch, reversed(PurePath(path).parent.parts)))
    values = {match[1]: unquote(match[2]) for match in matches if match}
    return {
        name: int(value) if _WHOLE_NUMBER.fullmatch(value) else value
        for name, value in values.items()
        if value != "__HIVE_DEFAULT_PARTITION__"
    }


def _in_microseconds(batch: Any) -> Any:
    """The batch with its times in microseconds, since Python's own hold no nanoseconds."""
    import pyarrow

    for position, column in enumerate(batch.schema):
        if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
            coarser = batch[position].cast(pyarrow.timestamp("us", column.type.tz), safe=False)
            batch = batch.set_column(position, column.name, coarser)
    return batch
