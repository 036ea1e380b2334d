"""Records given from Python: dictionaries, strings, and the frames and series of any library."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.tables.table import FRAME_INDEX


def rows_of(records: Any, index_as_id: bool) -> Iterator[Any]:
    if isinstance(records, Mapping | Document):
        return iter([records])
    if (frame := _as_frame(records)) is not None:
        return _frame_rows(frame, index_as_id)
    if isinstance(records, str | bytes) or not isinstance(records, Iterable):
        raise UsageError(
            f"cannot read records from {type(records).__name__}: give a list of strings, "
            "dictionaries or Documents, or a data frame; Index.index reads files"
        )
    return map(_as_record, records)


def is_at_hand(records: Any) -> bool:
    """Whether reading ahead is free. A generator may be waiting for its next record."""
    return isinstance(records, Sized) or _as_frame(records) is not None


def _as_record(item: Any) -> Any:
    return {"text": item} if isinstance(item, str) else item


def _as_frame(records: Any) -> Any:
    if isinstance(records, list | tuple | Iterator):  # spares most calls the import
        return None
    import narwhals

    try:
        frame = narwhals.from_native(records, allow_series=True, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        raise UsageError("two columns of the frame have one name: rename one") from error
    kinds = narwhals.DataFrame, narwhals.LazyFrame, narwhals.Series
    return frame if isinstance(frame, kinds) else None


def _frame_rows(frame: Any, index_as_id: bool) -> Iterator[Any]:
    """A pandas index goes into each row: as columns if it has names, and as a stand-in id."""
    import narwhals

    if isinstance(frame, narwhals.Series):
        items = zip(frame.to_list(), frame.is_null().to_list(), strict=True)
        rows = (_as_record("" if is_null else item) for item, is_null in items)
    else:
        frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
        rows = frame.iter_rows(named=True)
    if (index := narwhals.maybe_get_index(frame)) is None:
        yield from rows
        return
    is_default = not any(index.names) and all(n == key for n, key in enumerate(map(_number, index)))
    holds_ids = index_as_id and index.is_unique and not is_default
    for key, row in zip(index, rows, strict=True):
        if isinstance(row, dict):
            levels = key if index.nlevels > 1 else (key,)
            row = {n: level for n, level in zip(index.names, levels, strict=True) if n} | row
            if holds_ids:
                row[FRAME_INDEX] = "/".join(map(str, levels)) if index.nlevels > 1 else key
        yield row


def _number(key: Any) -> int | None:
    return key if type(key) is int else None
