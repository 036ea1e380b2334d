"""A table's columns and first rows, from which a user can choose its text, title and id."""

import os
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from gistdex._util.files import FilePath
from gistdex.formats import detection
from gistdex.formats.opening import open_input
from gistdex.formats.options import Reading
from gistdex.formats.records.mapping import header_for, holds_records, possible_ids, usual_roles
from gistdex.formats.records.rows import is_exported
from gistdex.formats.records.values import TooDeep, plain
from gistdex.formats.tables.columns import read_tables
from gistdex.formats.tables.table import FRAME_INDEX, Table, cell_text

_SAMPLED_ROWS, _SHOWN_ROWS, _SHOWN_CHARACTERS, _MOST_COLUMNS = 200, 5, 200, 200


@dataclass(frozen=True)
class TablePreview:
    name: str
    """The file's name, and the sheet's if it has several."""
    columns: list[str]
    rows: list[list[str]]
    id: str | None
    """This and the rest are guesses, or else the columns of a source that the table replaces."""
    title: str | None
    text: list[str]
    label: str | None = None


def preview(path: FilePath, encoding: str | None = None) -> list[TablePreview]:
    """A preview of each sheet. There are none if the file has no columns to choose from."""
    reading = Reading(encoding=encoding)
    with open_input(path, encoding, os.path.basename(path)) as file:  # noqa: PTH119
        if detection.format_of(file, is_named=True) != detection.ROWS:
            return []
        if file.suffix == ".json" and not holds_records(file, reading):
            return []
        return list(filter(None, map(_preview, read_tables(file, header_for(reading)))))


def _preview(table: Table) -> TablePreview | None:
    sample = [row for _, row in islice(table.rows, _SAMPLED_ROWS) if isinstance(row, dict)]
    if not sample or is_exported(sample[0]):
        return None
    keys = dict.fromkeys(chain.from_iterable(sample))
    columns = [key for key in keys if key != FRAME_INDEX][:_MOST_COLUMNS]
    cells = {key: [_shown(row.get(key)) for row in sample] for key in columns}
    roles = usual_roles(columns, Reading())
    # Without the usual names, the column with most words is the text, and the next the title.
    words = {key: sum(len(cell.split()) for cell in cells[key]) / len(sample) for key in columns}
    wordy = [key for key in sorted(columns, key=lambda key: -words[key]) if key != roles.id]
    text = list(roles.text) or wordy[:1]
    titles = (key for key in wordy if key not in text and 2 <= words[key] <= 20)
    title = roles.title if roles.title not in text else None
    return TablePreview(
        table.name,
        columns,
        [[cells[key][n] for key in columns] for n in range(min(len(sample), _SHOWN_ROWS))],
        roles.id or next(iter(possible_ids(columns, sample, by_name=True)), None),
        title or (None if roles.text else next(titles, None)),
        text,
    )


def _shown(value: Any) -> str:
    try:
        value = plain(value)
    except TooDeep:
        return "…"
    text = ", ".join(map(cell_text, value)) if isinstance(value, list) else cell_text(value)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + "…"
