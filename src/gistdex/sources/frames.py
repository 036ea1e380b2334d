"""Records given from Python, with pandas and Polars frames known by their methods."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from gistdex.document import Document
from gistdex.errors import UsageError


def rows_of(records: Any) -> Iterator[Any]:
    if isinstance(records, Mapping | Document):
        return iter([records])
    if hasattr(records, "collect_schema"):
        return records.lazy().collect().iter_rows(named=True)
    if hasattr(records, "itertuples"):
        return _pandas_rows(records)
    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise UsageError(
            f"cannot read records from {type(records).__name__}: "
            "give dictionaries, Documents or a data frame"
        )
    return iter(records)


def is_at_hand(records: Any) -> bool:
    """Whether reading ahead is free. A generator may be waiting for its next record."""
    return isinstance(records, Sized) or hasattr(records, "collect_schema")


def _pandas_rows(frame: Any) -> Iterator[dict[Any, Any]]:
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    if named_levels:
        frame = frame.reset_index(named_levels)
    columns = list(frame.columns)
    for values in frame.itertuples(index=False, name=None):
        yield dict(zip(columns, values, strict=True))
