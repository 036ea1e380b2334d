"""OpenDocument spreadsheets."""

from collections.abc import Iterator
from typing import Any

from gistdex.formats.opening import InputFile, unzipped
from gistdex.formats.tables.office import attribute, local_name, open_document_text, parse_xml
from gistdex.formats.tables.sheets import Merge, Sheet
from gistdex.formats.tables.table import Cells

_KIND = "an OpenDocument spreadsheet"
_CELL_BYTES = 8


def ods_sheets(file: InputFile) -> list[Sheet]:
    """The visible sheets."""
    with file.parsed_as(_KIND):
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
        return [_sheet(table) for table in visible]


def _sheet(table: Any) -> Sheet:
    rows: list[Cells] = []
    merges = []
    for number, repeats, runs in _runs(table):
        cells: list[Any] = []
        for cell, value, count in runs:
            if (height := int(attribute(cell, "number-rows-spanned", "1"))) > 1:
                merges.append(Merge(number, number + height - 1, len(cells)))
            cells += [value] * count
        rows += [(number + repeat, cells) for repeat in range(repeats)]
    return Sheet(attribute(table, "name"), rows, merges)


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
        runs = [(cell, _value(cell), _count(cell, "columns")) for cell in row]
        while runs and runs[-1][1] is None:
            runs.pop()
        if runs:
            yield number, _count(row, "rows"), runs
        number += _count(row, "rows")


def _count(element: Any, unit: str) -> int:
    return max(int(attribute(element, f"number-{unit}-repeated", "1")), 1)


def _value(cell: Any) -> Any:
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
