"""Results as pandas frames. pandas is not a dependency, so it is imported only here, when asked."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gistdex.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


def frame_of(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> "pd.DataFrame":
    """`columns` come first, and are there even with no rows. Other keys of the rows follow."""
    try:
        import pandas as pd
    except ImportError:
        raise UsageError("to_frame needs pandas: run pip install pandas") from None
    frame = pd.DataFrame(list(rows))
    return frame.reindex(columns=[*columns, *(name for name in frame if name not in columns)])


def with_fields(row: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """A document's fields as further columns. One whose name is taken becomes ``fields.NAME``."""
    return {**row, **{f"fields.{k}" if k in row else k: value for k, value in fields.items()}}
