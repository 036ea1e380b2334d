"""Writing CSV that a spreadsheet shows, and never runs."""

import csv
from collections.abc import Iterable, Sequence
from typing import IO, Any

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
GUARD = "'"


def inert(cell: Any) -> Any:
    """Text that could be read as a formula gets an apostrophe in front. Numbers stay numbers."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_FORMULA_STARTS) or cell.startswith(("\t", "\r", "\n"))
    ):
        return GUARD + cell
    return cell


def unguarded(cell: str) -> str:
    """What `inert` was given, for reading a file back."""
    return cell[1:] if cell and inert(cell[1:]) == cell else cell


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write rows that are safe to open. `file` must have been opened with ``newline=""``."""
    # Unquoted, the ";=1" of a cell would start a new one where semicolons separate cells.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(file).writerow(map(inert, header))
    writer.writerows(map(inert, row) for row in rows)
