"""CSV and TSV, with whichever separator the spreadsheet chose."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from gistdex.errors import InputError
from gistdex.limits import LONGEST_DOCUMENT
from gistdex.tabular.opening import InputFile, too_long
from gistdex.tabular.table import HEADER_WITHIN, Cells, Header, Table, named_rows

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 200
_CODE_FENCE = re.compile(r"```\w*")


def read_delimited(file: InputFile, header: Header) -> Iterator[Table]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_DOCUMENT))
    lines = file.lines()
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
    head = list(islice(rows, len(first_rows)))
    named = named_rows(f"{file.name}, line", head, rows, header)
    yield Table(file.name, "line", named, typed=False, decimal_comma=separator == ";")


def _first_rows(sample: list[str], separator: str) -> list[Cells]:
    rows: list[Cells] = []
    with suppress(InputError):  # the sample may end inside quotes, or the separator be wrong
        rows.extend(islice(_rows("", sample, separator, padded=False), HEADER_WITHIN))
    return rows


def _fitness(sample: list[str], separator: str, header: Header) -> tuple[int, float, bool]:
    """The right separator reveals known column names, and gives rows of the header's width."""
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


def _rows(name: str, lines: Iterable[str], separator: str, padded: bool) -> Iterator[Cells]:
    """The rows that are not blank, each with the number of its first line."""
    taken: list[str] = []

    def take(line: str) -> str:
        taken.append(line)
        return line

    reader = csv.reader(map(take, lines), delimiter=separator, skipinitialspace=padded, strict=True)
    number = 1
    while True:
        try:
            rows = [next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise too_long(f"{name}, line {number}") from error
            if separator != "\t":
                raise InputError(
                    f"{name}, line {number}: a quoted cell does not end properly; "
                    'close it, and write "" for a quotation mark inside it'
                ) from error
            # Most programs that write tabs quote nothing, so these marks are part of the text.
            rows = [line.removesuffix("\n").split("\t") for line in taken]
        for offset, cells in enumerate(rows):
            if any(map(str.strip, cells)) and (cells[1:] or not _CODE_FENCE.fullmatch(cells[0])):
                yield number + offset, cells
        number += len(taken)
        taken.clear()
