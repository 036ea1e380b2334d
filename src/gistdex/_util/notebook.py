"""What a notebook gets: results as frames and tables, and a progress bar under the running cell."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from gistdex.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd


def frame_of(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> "pd.DataFrame":
    """A pandas frame. `columns` come first, even with no rows, and the rows' other keys follow."""
    try:
        import pandas as pd  # It is not a dependency.
    except ImportError:
        raise UsageError("to_frame needs pandas: run pip install pandas") from None
    frame = pd.DataFrame(list(rows))
    return frame.reindex(columns=[*columns, *(name for name in frame if name not in columns)])


def with_fields(row: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    """A document's fields as further columns. One whose name is taken becomes ``fields.NAME``."""
    return {**row, **{f"fields.{k}" if k in row else k: value for k, value in fields.items()}}


_SECONDS_BETWEEN_UPDATES = 0.2
_MOST_ROWS, _LONGEST_CELL = 20, 120


def html_table(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    """The first rows, with every cell escaped."""

    def line(tag: str, cells: Sequence[Any]) -> str:
        texts = ("" if c is None else f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells)
        return (
            "<tr>" + "".join(f"<{tag}>{escape(t[:_LONGEST_CELL])}</{tag}>" for t in texts) + "</tr>"
        )

    body = "".join(line("td", row) for row in rows[:_MOST_ROWS])
    more = f"<p>and {len(rows) - _MOST_ROWS:,} more</p>" if len(rows) > _MOST_ROWS else ""
    return f'<table class="tex2jax_ignore mathjax_ignore">{line("th", header)}{body}</table>{more}'


def notebook_progress(stage: str, done: int, total: int | None) -> None:
    """The default `Progress`. Outside a notebook it shows nothing."""
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(shell := ipython.get_ipython(), "kernel"):
        _bar_of(shell).update(stage, done, total)


class _Bar:
    """Plain HTML, which needs no widget extension. It is cleared when the cell ends."""

    def __init__(self, shell: Any) -> None:
        self._handle: Any = None
        self._last_update = 0.0
        shell.events.register("post_run_cell", lambda _: self._clear())

    def update(self, stage: str, done: int, total: int | None) -> None:
        from IPython.display import display

        if time.monotonic() - self._last_update < _SECONDS_BETWEEN_UPDATES:
            return
        self._last_update = time.monotonic()
        bar = f'<progress value="{done}" max="{total}">' if total else "<progress>"
        count = f"{done:,} of {total:,}" if total else f"{done:,}"
        shown = {"text/html": f"{bar}</progress> {escape(stage)}: {count}"}
        if self._handle:
            self._handle.update(shown, raw=True)
        else:
            self._handle = display(shown, raw=True, display_id=True)

    def _clear(self) -> None:
        if self._handle:
            self._handle.update({"text/html": ""}, raw=True)
        self._handle, self._last_update = None, 0.0


_bar_of = cache(_Bar)
