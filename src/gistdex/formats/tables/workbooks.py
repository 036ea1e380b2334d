"""The sheets of workbooks, with their merged cells and their comments. Hidden ones are left out."""

import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from gistdex._util.progress import notices
from gistdex.errors import import_extra
from gistdex.formats.opening import InputFile, unzipped
from gistdex.formats.tables.office import (
    attribute,
    local_name,
    open_document_text,
    open_xml_package,
    parse_xml,
)
from gistdex.formats.tables.table import (
    COMMENTS,
    HEADER_WITHIN,
    Cells,
    Header,
    Table,
    is_blank,
    named_rows,
)


class Merge(NamedTuple):
    """Cells that show one value, down several rows. Rows count from 1, and columns from 0."""

    first_row: int
    last_row: int
    column: int


class Sheet(NamedTuple):
    title: str
    rows: Iterable[Cells]
    merges: Sequence[Merge] = ()
    comments: Sequence[tuple[int, str]] = ()
    """The comments on its cells, each after the number of its row."""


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
        if sheet.comments and header.complete:
            named = _with_comments(named, sheet.comments)
        yield Table(place, "row", named, typed=False, sheet=sheet.title)


def _with_comments(
    rows: Iterable[tuple[int, Any]], comments: Iterable[tuple[int, str]]
) -> Iterator[tuple[int, Any]]:
    by_row = defaultdict(list)
    for number, comment in comments:
        by_row[number].append(comment)
    for number, row in rows:
        has_some = number in by_row and isinstance(row, dict)
        yield number, row | {COMMENTS: by_row[number]} if has_some else row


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
    """The number, or its text if its format pads it: 007 is most likely an id or a code."""
    is_padded = len(number_format) > 1 and not number_format.strip("0")
    return f"{number:0{len(number_format)}}" if is_padded else number


# Excel

_EXCEL = "an Excel workbook"
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-Fa-f])_")
# openpyxl gives these two only if it holds a whole workbook in memory, as an object for each cell.
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d+):[A-Z]+(\d+)"')
_UNCOMPUTED = re.compile(rb"</(?:\w+:)?f>(?:<(?:\w+:)?v ?/>|<v></v>)?</(?:\w+:)?c>")
# Excel saves each thread of comments as a plain comment too, after a notice and a link.
_THREAD_NOTICE = re.compile(r"\A\[.{1,40}\]\s.*?linkid=870924", re.DOTALL)
_SCANNED_AT_ONCE = 1 << 20


def xlsx_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    openpyxl = import_extra("openpyxl", "files", f"reading {file.name}")
    with file.parsed_as(_EXCEL), warnings.catch_warnings(action="ignore"):  # they are about styles
        book = openpyxl.load_workbook(open_xml_package(file), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return [
            Sheet(sheet.title, _xlsx_rows(file, sheet), _scan(file, sheet), _comments(file, sheet))
            for sheet in visible
        ]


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


def _comments(file: InputFile, sheet: Any) -> list[tuple[int, str]]:
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    archive, links = sheet.parent._archive, get_rels_path(sheet._worksheet_path)
    comments = []
    for link in get_dependents(archive, links) if links in archive.namelist() else ():
        if link.Type.endswith("/comments") and link.target in archive.namelist():
            for comment in parse_xml(file, unzipped(archive, link.target)).iter("{*}comment"):
                text = "".join(run.text or "" for run in comment.iter("{*}t"))
                row = int(re.findall(r"\d+", comment.get("ref"))[0])
                comments.append((row, _THREAD_NOTICE.sub("", text).strip()))
    return comments


def _cell_before(data: bytes, end: int) -> bytes:
    """The start of the cell that ends here. Its type is "str" if a formula gave empty text."""
    return data[max(data.rfind(b'c r="', 0, end), 0) : end]


def _xlsx_rows(file: InputFile, sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # many programs state them wrongly
    with file.parsed_as(_EXCEL):
        for number, row in enumerate(sheet.iter_rows(), 1):
            yield number, [_xlsx_value(cell) for cell in row]


def _xlsx_value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        value = _CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
        return value.replace("\r\n", "\n")
    return as_shown(value, cell.number_format or "") if type(value) is int else value


# Excel 97 to 2003


def xls_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    xlrd = import_extra("xlrd", "files", f"reading {file.name}")
    with file.parsed_as(_EXCEL):
        book = xlrd.open_workbook(
            file_contents=file.seekable().read(),
            formatting_info=True,
            ragged_rows=True,
            logfile=io.StringIO(),  # It would print to standard output.
        )
    return [
        Sheet(
            sheet.name,
            _xls_rows(file, sheet),
            [Merge(first + 1, last, column) for first, last, column, _ in sheet.merged_cells],
            [(row + 1, note.text) for (row, _), note in sorted(sheet.cell_note_map.items())],
        )
        for sheet in book.sheets()
        if not sheet.visibility
    ]


def _xls_rows(file: InputFile, sheet: Any) -> Iterator[Cells]:
    with file.parsed_as(_EXCEL):
        for number, row in enumerate(sheet.get_rows(), 1):
            yield number, [_xls_value(cell, sheet.book) for cell in row]


def _xls_value(cell: Any, book: Any) -> Any:
    import xlrd

    match cell.ctype:
        case xlrd.XL_CELL_TEXT:
            return cell.value.replace("\r\n", "\n")
        case xlrd.XL_CELL_NUMBER if cell.value.is_integer():
            number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
            return as_shown(int(cell.value), (number_format and number_format.format_str) or "")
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


# OpenDocument

_ODS = "an OpenDocument spreadsheet"
_CELL_BYTES = 8


def ods_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    with file.parsed_as(_ODS):
        archive, allowance = file.archive()
        content = unzipped(archive, "content.xml")
        root = parse_xml(file, content)
        hidden = {
            attribute(style.getparent(), "name")
            for style in root.iter("{*}table-properties")
            if attribute(style, "display") == "false"
        }
        tables = root.iterfind("{*}body/{*}spreadsheet/{*}table")
        visible = [table for table in tables if attribute(table, "style-name") not in hidden]
        # Equal neighbours are saved once with a count, which is a kind of compression.
        allowance.check(file.name, len(content), sum(map(_expanded_size, visible)))
        return [_ods_sheet(table) for table in visible]


def _ods_sheet(table: Any) -> Sheet:
    rows: list[Cells] = []
    merges, comments = [], []
    for number, repeats, runs in _runs(table):
        cells: list[Any] = []
        for cell, value, count in runs:
            if (height := int(attribute(cell, "number-rows-spanned", "1"))) > 1:
                merges.append(Merge(number, number + height - 1, len(cells)))
            cells += [value] * count
            for note in cell.iterfind("{*}annotation"):
                comments.append((number, "\n".join(map(open_document_text, note.iter("{*}p")))))
        rows += [(number + repeat, cells) for repeat in range(repeats)]
    return Sheet(attribute(table, "name"), rows, merges, comments)


def _expanded_size(table: Any) -> int:
    return sum(
        repeats * count * (_CELL_BYTES + len(str(value)))
        for _, repeats, runs in _runs(table)
        for _, value, count in runs
    )


def _runs(table: Any) -> Iterator[tuple[int, int, list[tuple[Any, Any, int]]]]:
    """For each row that is not blank: its number, its repeats, and its cells, values and counts."""
    number = 1
    for row in table.iter("{*}table-row"):
        runs = [(cell, _ods_value(cell), _count(cell, "columns")) for cell in row]
        while runs and runs[-1][1] is None and runs[-1][0].find("{*}annotation") is None:
            runs.pop()
        if runs:
            yield number, _count(row, "rows"), runs
        number += _count(row, "rows")


def _count(element: Any, unit: str) -> int:
    return max(int(attribute(element, f"number-{unit}-repeated", "1")), 1)


def _ods_value(cell: Any) -> Any:
    shown = "\n".join(open_document_text(part) for part in cell if local_name(part) == "p")
    match attribute(cell, "value-type"):
        case "float" | "percentage" | "currency" if not (shown.isdigit() and shown[:-1][:1] == "0"):
            number = float(attribute(cell, "value"))
            return int(number) if number.is_integer() else number
        case "date":
            return attribute(cell, "date-value")
        case "boolean":
            return attribute(cell, "boolean-value") == "true"
    return shown or None
