"""Rows with named columns, and how to find the header among the rows of a sheet."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile
from typing import Any

from gistdex.errors import InputError

HEADER_WITHIN = 30
"""The header is sought among this many rows that are not blank."""

FRAME_INDEX = "__index_level_0__"
"""The key under which a row holds its value of a data frame's index, as Parquet names it."""

COMMENTS = "cell comments"
"""The field that has the comments on a row's cells."""

Cells = tuple[int, Sequence[Any]]
"""A row's number in its file, and its cells."""


@dataclass(frozen=True)
class Table:
    name: str
    unit: str
    """What the rows' numbers count: ``line``, ``row`` or ``record``."""
    rows: Iterator[tuple[int, Any]]
    """Where one cannot be read but the next may be, an `InputError` stands in its place."""
    typed: bool = True
    """False where a string may stand for a number or a list, as in CSV."""
    decimal_comma: bool = False
    """Whether the file looks saved in a country where 1.234 is over a thousand."""
    sheet: str = ""
    """Its title, if it is in a workbook."""
    is_file: bool = True
    """False for records from Python, whose texts are stored as they are given."""

    def place(self, number: int) -> str:
        return f"{self.name}, {self.unit} {number}"


@dataclass(frozen=True)
class Header:
    """What the caller expects of a table's header."""

    names: Collection[str]
    """Column names, case-folded, that mark a row as the header."""
    optional: bool = False
    """Whether the first row is data when it has none of those names."""
    complete: bool = False
    """Whether to read repeated columns as one list, merged cells, and what Parquet keeps apart."""
    texts: Collection[str] = ()
    """The names, among those, of the columns that hold a document's text."""

    def matches(self, cells: Sequence[Any]) -> int:
        return len({column_key(cell) for cell in cells}.intersection(self.names))

    def find(self, head: Sequence[Cells]) -> int | None:
        """The position of the header among the first rows, which may begin with titles."""
        ranks = [(self.matches(cells), _filled(cells)) for _, cells in head]
        best = max(ranks)
        if self.optional:
            first_wide = next((rank for rank in ranks if rank[1] > 1), ranks[0])
            best = best if best[0] > 1 else first_wide
        if best[0]:
            return ranks.index(best)
        if self.optional:
            return None
        usual = Counter(filled for _, filled in ranks).most_common(1)[0][0]
        return next(position for position, (_, filled) in enumerate(ranks) if filled >= usual)


def column_key(name: Any) -> str:
    """A column's name as it is compared: in any letter case, and without spaces around it."""
    return str(name).strip().casefold()


def cell_text(value: Any) -> str:
    """A cell as an id or a label. Spreadsheets and frames hold 7 as 7.0."""
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if value != value else str(int(value) if value.is_integer() else value)
    return str(value).strip()


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def named_rows(
    place: str,
    head: Sequence[Cells],
    rest: Iterable[tuple[int, Sequence[Any] | InputError]],
    header: Header,
) -> Iterator[tuple[int, dict[str, Any] | InputError]]:
    """The rows under the header, as dictionaries. `place` lacks only a row's number."""
    if not head:
        return
    position = header.find(head)
    if position is None:
        widest = max(_filled(cells) for _, cells in head)
        body = list(dropwhile(lambda row: _is_title(row[1], widest), head))
        titles, names = [], _column_names([None] * len(body[0][1]))
    else:
        body, titles = list(head[position + 1 :]), list(head[position][1])
        names = _column_names(titles)
    repeated = _repeated(titles, names) if header.complete else {}
    for rows in (body, rest):
        for number, cells in rows:
            if isinstance(cells, InputError):
                yield number, cells
                continue
            if cells == titles:  # files joined end to end repeat their header
                continue
            if _filled(cells[len(names) :]):
                misfit = InputError(
                    f"{place} {number} has {len(cells)} cells where {len(names)} are expected: "
                    "put quotes around cells that hold the separator, or name every column"
                )
                yield number, misfit
                continue
            padded = [*cells, *[None] * (len(names) - len(cells))]
            row = dict(zip(names, padded, strict=False))
            for name, repeats in repeated.items():
                values = [row[name], *map(row.pop, repeats)]
                row[name] = [value for value in values if not is_blank(value)] or None
            yield number, row


def _repeated(titles: Sequence[Any], names: Sequence[str]) -> dict[str, list[str]]:
    """The later columns that share each title. Jira writes a list as a column for each item."""
    columns = defaultdict(list)
    for title, name in zip(titles, names, strict=False):
        if not is_blank(title):
            columns[str(title).strip()].append(name)
    return {first: later for first, *later in columns.values() if later}


def _is_title(cells: Sequence[Any], widest: int) -> bool:
    return len(cells) < widest or (_filled(cells) == 1 < widest and " " in str(cells[0]))


def _filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _column_names(titles: Sequence[Any]) -> list[str]:
    names: dict[str, None] = {}
    for position, title in enumerate(titles, 1):
        name = f"column {position}" if is_blank(title) else " ".join(str(title).split())
        names[f"{name} {position}" if name in names else name] = None
    return list(names)
