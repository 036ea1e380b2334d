"""Whatever Python, NumPy, pandas or Arrow holds, as rows of plain JSON values."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sized
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.tables.table import FRAME_INDEX
from gistdex.limits import DEEPEST_NESTING

_SEQUENCES = list, tuple


class TooDeep(Exception):
    """A value is nested past the limit, or holds itself."""


def plain(value: Any, depth: int = 0) -> Any:
    """The value as strings, numbers, booleans, lists and dictionaries. A missing one is `None`."""
    if type(value) is str:
        return value if value.isascii() else whole_characters(value)
    if depth > DEEPEST_NESTING:
        raise TooDeep
    if isinstance(value, _SEQUENCES):
        return [plain(item, depth + 1) for item in value]
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value) if -(2**63) <= value < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {plain(str(key)): plain(item, depth + 1) for key, item in value.items()}
    return plain(_simplified(value), depth)


def whole_characters(text: str) -> str:
    """The text with U+FFFD for each half of an emoji that was cut, which cannot be stored."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def iso_date(moment: date) -> str:
    """A date in ISO 8601. Midnight is left out, since spreadsheets and frames hold a day so."""
    return moment.isoformat().removesuffix("T00:00:00")


def _simplified(value: Any) -> Any:
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date | datetime):
        return iso_date(value)
    if isinstance(value, time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if getattr(getattr(value, "dtype", None), "kind", None) == "M":
        return value.astype("datetime64[us]").tolist()
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return listed
    return "".join(str(value))  # joining sheds a subclass of str


# Records and data frames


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
    """A frame's rows. A pandas index is in each: as columns if it has names, and as a spare id."""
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
    is_numbered = all(type(key) is int and key == n for n, key in enumerate(index))
    is_default = is_numbered and not any(index.names)
    holds_ids = index_as_id and index.is_unique and not is_default
    for key, row in zip(index, rows, strict=True):
        if isinstance(row, dict):
            levels = key if index.nlevels > 1 else (key,)
            row = {n: level for n, level in zip(index.names, levels, strict=True) if n} | row
            if holds_ids:
                row[FRAME_INDEX] = "/".join(map(str, levels)) if index.nlevels > 1 else key
        yield row
