"""Parquet files, a batch of rows at a time."""

import os
from collections.abc import Iterator
from typing import Any

from gistdex.errors import import_extra
from gistdex.tabular.opening import InputFile, check_expansion
from gistdex.tabular.table import Header, Table

_BATCH = 1_000


def read_parquet(file: InputFile, header: Header) -> Iterator[Table]:
    yield Table(file.name, "row", enumerate(_records(file), 1))


def _records(file: InputFile) -> Iterator[dict[str, Any]]:
    parquet = import_extra("pyarrow.parquet", "files", f"reading {file.name}")
    with file.parsed_as("Parquet"):
        stream = file.seekable()
        table = parquet.ParquetFile(stream)
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        expanded = sum(group.total_byte_size for group in groups)
        check_expansion(file.name, stream.seek(0, os.SEEK_END), expanded)
        # pandas saves a frame's unnamed row numbers as a column.
        columns = [name for name in table.schema_arrow.names if "__index_level_" not in name]
        for batch in table.iter_batches(_BATCH, columns=columns):
            yield from batch.to_pylist(maps_as_pydicts="lossy")
