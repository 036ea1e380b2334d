"""Workbooks of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from typing import Any

from gistdex.errors import import_extra
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.sheets import Merge, Sheet, as_shown
from gistdex.formats.tables.table import Cells

_KIND = "an Excel workbook"


def xls_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    xlrd = import_extra("xlrd", "files", f"reading {file.name}")
    with file.parsed_as(_KIND):
        book = xlrd.open_workbook(
            file_contents=file.seekable().read(),
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),  # It would print to standard output.
        )
    return [
        Sheet(
            sheet.name,
            _rows(file, sheet),
            [Merge(first + 1, last, column) for first, last, column, _ in sheet.merged_cells],
        )
        for sheet in book.sheets()
        if not sheet.visibility
    ]


def _rows(file: InputFile, sheet: Any) -> Iterator[Cells]:
    with file.parsed_as(_KIND):
        for number, row in enumerate(sheet.get_rows(), 1):
            yield number, [_shown(cell, sheet.book) for cell in row]


def _shown(cell: Any, book: Any) -> Any:
    import xlrd

    match cell.ctype:
        case xlrd.XL_CELL_TEXT:
            return cell.value.replace("\r\n", "\n")
        case xlrd.XL_CELL_NUMBER if cell.value.is_integer():
            number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return as_shown(
                int(cell.value), number_format.format_str or "" if number_format else ""
            )
        case xlrd.XL_CELL_NUMBER:
            return cell.value
        case xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment.time() if 0 <= cell.value < 1 else moment
        case xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        case xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
    return None
