"""Whatever Python, NumPy, pandas or Arrow holds, as plain JSON values."""

import math
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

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
    """Half of a surrogate pair, as left by cutting a message inside an emoji, cannot be stored."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def iso_date(moment: date) -> str:
    """Spreadsheets and frames hold a day as its midnight."""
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
