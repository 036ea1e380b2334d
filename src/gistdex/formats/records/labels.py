"""Labels in a cell, and files of ids and labels."""

import unicodedata
from typing import Any

from gistdex._util.files import FilePath
from gistdex.errors import InputError
from gistdex.formats.opening import open_input
from gistdex.formats.options import Reading
from gistdex.formats.records.mapping import USUAL_NAMES
from gistdex.formats.records.notations import bracketed_list
from gistdex.formats.records.values import TooDeep, plain
from gistdex.formats.tables.columns import read_columns
from gistdex.formats.tables.jsonrows import too_deep
from gistdex.formats.tables.table import cell_text

_ID_NAMES = ("id", *USUAL_NAMES["id"], "doc_id", "docid", "document")
_LABEL_NAMES = ("label", "labels", "class", "category", "tag", "tags", "topic")


def read_labels(path: FilePath, reading: Reading) -> dict[str, tuple[str, ...]]:
    """The labels of each id. Several rows give an id several labels, and an empty cell none."""
    columns = {
        "id": [*filter(None, [reading.id]), *_ID_NAMES],
        "label": [*filter(None, [reading.label]), *_LABEL_NAMES],
    }
    labels: dict[str, tuple[str, ...]] = {}
    with open_input(path, reading.encoding) as file:
        for place, (key, value) in read_columns(file, columns):
            try:
                id, given = cell_text(plain(key)), labels_in(value, reading.label_separator)
            except TooDeep:
                raise too_deep(place) from None
            if not id:
                raise InputError(f"{place} has no id: give it one, or remove the row")
            labels[id] = tuple(dict.fromkeys(labels.get(id, ()) + given))
    return labels


def labels_in(value: Any, separator: str | None) -> tuple[str, ...]:
    """The labels in a list or a cell, each once. An empty value means unlabelled."""
    value = plain(value)
    if (items := bracketed_list(value)) is None:
        items = value.split(separator) if separator and isinstance(value, str) else [value]
    # Composed and decomposed accents look alike, and must not make two classes.
    labels = (unicodedata.normalize("NFC", cell_text(item)) for item in items)
    return tuple(dict.fromkeys(filter(None, labels)))
