"""What the formats of workbooks have in common: sheets, whose cells may be merged."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gistdex.formats.tables.table import HEADER_WITHIN, Cells, Header, Table, is_blank, named_rows


class Merge(NamedTuple):
    """Cells that show one value, down several rows. Rows count from 1, and columns from 0."""

    first_row: int
    last_row: int
    column: int


class Sheet(NamedTuple):
    title: str
    rows: Iterable[Cells]
    merges: Sequence[Merge] = ()


def tables_of(name: str, sheets: Sequence[Sheet], header: Header) -> Iterator[Table]:
    """A table for each sheet of the file with this name."""
    for sheet in sheets:
        place = name if len(sheets) == 1 else f"{name}, sheet {sheet.title!r}"
        rows = filled_rows(sheet.rows, sheet.merges if header.complete else ())
        head = list(islice(rows, HEADER_WITHIN))
        # A sheet's rows stop at their last filled cell, and a column need not have a name.
        width = max((len(cells) for _, cells in head), default=0)
        head = [(number, [*cells, *[None] * (width - len(cells))]) for number, cells in head]
        named = named_rows(f"{place}, row", head, rows, header)
        yield Table(place, "row", named, typed=False, sheet=sheet.title)


def filled_rows(rows: Iterable[Cells], merges: Iterable[Merge] = ()) -> Iterator[Cells]:
    """The rows that are not blank. A cell that is merged down several rows is in each of them."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.first_row].append(merge)
    carried: dict[int, tuple[int, Any]] = {}
    for number, given in rows:
        cells = list(given)
        while cells and is_blank(cells[-1]):
            cells.pop()
        if not cells:
            continue
        carried = {column: pair for column, pair in carried.items() if pair[0] >= number}
        for column, (_, value) in carried.items():
            cells += [None] * (column + 1 - len(cells))
            cells[column] = value
        for _, last_row, column in starting.get(number, ()):
            if column < len(cells):
                carried[column] = last_row, cells[column]
        yield number, cells


def as_shown(number: int, number_format: str) -> int | str:
    """7 with the format 000 shows as 007, and is then most likely an id or a code."""
    is_padded = len(number_format) > 1 and not number_format.strip("0")
    return f"{number:0{len(number_format)}}" if is_padded else number
