"""CSV and TSV, with whichever separator the spreadsheet chose."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, takewhile
from typing import Any

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile, too_long
from gistdex.formats.tables.table import HEADER_WITHIN, Cells, Header, Table, named_rows
from gistdex.limits import LONGEST_DOCUMENT

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 200
_CODE_FENCE = re.compile(r"```\w*")

Line = tuple[int, str]
"""A line's number, and its text."""


def read_delimited(file: InputFile, header: Header) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_DOCUMENT))
    lines = file.numbered_lines()
    sample = []
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if file.live and max(_fitness([line], mark, header) for mark in _SEPARATORS)[0]:
            break
    separator = max(_SEPARATORS, key=lambda mark: _fitness(sample, mark, header))
    first_rows = _first_rows(sample, separator)
    # A header such as "id, text" shows that the spaces after separators belong to no cell.
    titles = first_rows[header.find(first_rows) or 0][1] if first_rows else ()
    padded = any(cell.startswith(" ") for cell in titles[1:])
    rows = _rows(file.name, chain(sample, lines), separator, padded)
    head: list[Cells] = []
    bad = []
    for number, cells in islice(rows, len(first_rows) or 1):
        if isinstance(cells, InputError):
            bad.append((number, cells))
            break
        head.append((number, cells))
    if bad and not head:
        raise bad[0][1]
    named = named_rows(f"{file.name}, line", head, chain(bad, rows), header)
    yield Table(file.name, "line", named, typed=False, decimal_comma=separator == ";")


def _first_rows(sample: list[Line], separator: str) -> list[Any]:
    """The first rows, up to a bad one: the sample may end in quotes, or the separator be wrong."""
    rows = islice(_rows("", iter(sample), separator, padded=False), HEADER_WITHIN)
    return list(takewhile(lambda row: isinstance(row[1], list), rows))


def _fitness(sample: list[Line], separator: str, header: Header) -> tuple[int, float, bool]:
    """A separator's rank: by the known column names that it reveals, then by how even rows are."""
    rows = _first_rows(sample, separator)
    if not rows:
        return 0, 0, False
    position = header.find(rows) or 0
    titles = rows[position][1]
    known = header.matches([title.strip(' "') for title in titles])
    if len(titles) == 1 and not known:
        return 0, 0, False
    regular = sum(len(cells) == len(titles) for _, cells in rows[position:])
    return known, regular / (len(rows) - position), len(titles) > 1


def _rows(
    name: str, lines: Iterator[Line], separator: str, padded: bool
) -> Iterator[tuple[int, list[str] | InputError]]:
    """The rows that are not blank, each with the number of its first line."""
    taken: list[Line] = []
    retried: deque[Line] = deque()

    def supply() -> Iterator[str]:
        while line := retried.popleft() if retried else next(lines, None):
            taken.append(line)
            yield line[1]

    def new_reader(quoting: Any) -> Iterator[list[str]]:
        options: Any = {"delimiter": separator, "skipinitialspace": padded, "quoting": quoting}
        return csv.reader(supply(), strict=True, **options)

    reader, width, is_lost = new_reader(csv.QUOTE_MINIMAL), 0, False
    while True:
        taken.clear()
        try:
            cells = next(reader)
            if separator == "\t" and taken[1:] and _are_rows(taken, width):
                raise csv.Error
        except StopIteration:
            return
        except csv.Error as error:
            place = f"{name}, line {taken[0][0]}"
            if "field limit" in str(error):
                raise too_long(place) from error
            if separator == "\t":
                # Most programs that write tabs quote nothing, so these marks are part of the text.
                retried.extendleft(reversed(taken))
                reader = new_reader(csv.QUOTE_NONE)
                continue
            remedy = 'close it, and write "" for a quotation mark inside it'
            yield taken[0][0], InputError(f"{place}: a quoted cell does not end properly; {remedy}")
            # The next row is the next line that has the right number of cells.
            retried.extendleft(reversed(taken[1:]))
            reader, is_lost = new_reader(csv.QUOTE_MINIMAL), True
            continue
        if is_lost and len(cells) != width:
            continue
        if any(map(str.strip, cells)) and (cells[1:] or not _CODE_FENCE.fullmatch(cells[0])):
            width, is_lost = len(cells), False
            yield taken[0][0], cells


def _are_rows(lines: list[Line], width: int) -> bool:
    """Whether what looks like one quoted cell is several whole rows between two stray marks."""
    keys = [line.partition("\t")[0] for _, line in lines]
    are_alike = all(keys) and len({key[-1].isdigit() for key in keys}) == 1
    return width > 1 and are_alike and all(line.count("\t") == width - 1 for _, line in lines)
