"""Excel workbooks."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from gistdex._util.progress import notices
from gistdex.errors import import_extra
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.office import open_xml_package
from gistdex.formats.tables.sheets import Merge, Sheet, as_shown
from gistdex.formats.tables.table import Cells

_KIND = "an Excel workbook"
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-Fa-f])_")
# openpyxl gives these two only if it holds a whole workbook in memory, as an object for each cell.
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
_UNCOMPUTED = re.compile(rb"</(?:\w+:)?f>(?:<(?:\w+:)?v ?/>|<v></v>)?</(?:\w+:)?c>")
_SCANNED_AT_ONCE = 1 << 20


def xlsx_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    openpyxl = import_extra("openpyxl", "files", f"reading {file.name}")
    with file.parsed_as(_KIND), warnings.catch_warnings(action="ignore"):  # they are about styles
        book = openpyxl.load_workbook(open_xml_package(file), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return [Sheet(sheet.title, _rows(file, sheet), _scan(file, sheet)) for sheet in visible]


def _scan(file: InputFile, sheet: Any) -> list[Merge]:
    """The sheet's merged cells. Formulas that were saved with no value get a notice."""
    from openpyxl.utils import column_index_from_string

    merges, uncomputed, tail = set(), False, b""
    with sheet._get_source() as source:
        while data := source.read(_SCANNED_AT_ONCE):
            data, tail = tail + data, data[-200:]
            merges.update(_MERGE.findall(data))
            uncomputed = uncomputed or any(
                b't="str"' not in _cell_before(data, match.start())
                for match in _UNCOMPUTED.finditer(data)
            )
    if uncomputed:
        notices.warning(
            "%s, sheet %r has formulas that were saved with no value, and they are read as empty: "
            "open the workbook in a spreadsheet program, and save it again",
            file.name,
            sheet.title,
        )
    return [
        Merge(int(first), int(last), column_index_from_string(column.decode()) - 1)
        for column, first, last in merges
    ]


def _cell_before(data: bytes, end: int) -> bytes:
    """The start of the cell that ends here. Its type is "str" if a formula gave empty text."""
    return data[max(data.rfind(b'c r="', 0, end), 0) : end]


def _rows(file: InputFile, sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # many programs state them wrongly
    with file.parsed_as(_KIND):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_shown(cell) for cell in row]


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        value = _CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
        return value.replace("\r\n", "\n")
    return as_shown(value, cell.number_format or "") if type(value) is int else value
