"""Excel workbooks: a table for each visible sheet."""

import re
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from gistdex.errors import import_extra
from gistdex.tabular.opening import InputFile
from gistdex.tabular.table import HEADER_WITHIN, Cells, Header, Table, is_blank, named_rows

_KIND = "an Excel workbook"
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-Fa-f])_")


def read_workbook(file: InputFile, header: Header) -> Iterator[Table]:
    openpyxl = import_extra("openpyxl", "files", f"reading {file.name}")
    with file.parsed_as(_KIND), warnings.catch_warnings(action="ignore"):  # they are about styles
        book = openpyxl.load_workbook(file.archive(), read_only=True, data_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        name = file.name if len(sheets) == 1 else f"{file.name}, sheet {sheet.title!r}"
        rows = _rows(file, sheet)
        head = list(islice(rows, HEADER_WITHIN))
        # A sheet's rows stop at their last filled cell, and a column need not have a name.
        width = max((len(cells) for _, cells in head), default=0)
        head = [(number, [*cells, *[None] * (width - len(cells))]) for number, cells in head]
        yield Table(name, "row", named_rows(f"{name}, row", head, rows, header), typed=False)


def _rows(file: InputFile, sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # many programs state them wrongly
    with file.parsed_as(_KIND):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells = [_shown(cell) for cell in row]
            while cells and is_blank(cells[-1]):
                cells.pop()
            if cells:
                yield number, cells


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        value = _CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
        return value.replace("\r\n", "\n")
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return f"{value:0{len(cell.number_format)}}"  # 7, formatted to show as 007
    return value
