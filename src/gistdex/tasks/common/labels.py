"""Giving documents labels, and reading those that they have."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gistdex.arrays import chunks
from gistdex.errors import InputError, NotFoundError, UsageError
from gistdex.indexing.add import stored_reader
from gistdex.progress import notices
from gistdex.sources.fieldtypes import FieldTypes
from gistdex.sources.labels import labels_in, read_labels
from gistdex.sources.options import Reading
from gistdex.spreadsheet import unguarded
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.tabular.table import column_key

Labels = Mapping[Any, Any] | str | os.PathLike[str]
"""A file of ids and labels, or each id's label, list of labels, or None."""

_UNKNOWN_SHOWN = 5


def set_labels(store: Store, labels: Labels, field: str | None, reading: Reading) -> int:
    """How many documents now have the labels given. Unknown ids refuse the whole batch."""
    if field is not None and not field.strip():
        raise UsageError("the field's name is empty: give one, as in --field team")
    with store.read() as snapshot:
        given = _read(snapshot, labels, replace(reading, label=reading.label or field))
    with store.write() as batch:
        before = batch.before
        rows = _rows_of(before, list(given), labels)
        field = field and _field_named(before, field)
        values: list[Any] = [own or None for own in given.values()]
        if field:
            values, types = _field_values(before, field, list(given.values()))
            batch.update_settings(types=types)
        present = _labels_of(before, rows, field)
        changed = zip(rows.tolist(), values, present, strict=True)
        batch.annotate(
            {row: value for row, value, had in changed if value is not None or had}, field
        )
    return sum(value is not None for value in values)


def count_labels(snapshot: Snapshot, field: str | None) -> dict[str, int]:
    """How many documents have each label, the commonest first."""
    counts = Counter(label for own in live_labels(snapshot, field).values() for label in own)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def live_labels(snapshot: Snapshot, field: str | None) -> dict[int, tuple[str, ...]]:
    """By row, for the documents that have any."""

    def read() -> dict[int, tuple[str, ...]]:
        rows = snapshot.rows.live()
        held = _labels_of(snapshot, rows, field and _field_named(snapshot, field))
        return {row: own for row, own in zip(rows.tolist(), held, strict=True) if own}

    return snapshot.remember(("labels", field), read)


def _labels_of(snapshot: Snapshot, rows: np.ndarray, field: str | None) -> list[tuple[str, ...]]:
    """The documents' labels, or the values of a field read as labels."""
    return [
        own if field is None else labels_in(fields.get(field), None)
        for part in chunks(rows)
        for own, fields in snapshot.rows.labels_and_fields(part)
    ]


def _field_named(snapshot: Snapshot, name: str) -> str | None:
    """The field's stored spelling, or None if it is the one that `--label` took the labels from."""
    known = snapshot.settings.types
    if name in known:
        return name
    source = snapshot.settings.reading.get("label")
    if source and column_key(source) == column_key(name):
        return None
    return next((field for field in known if column_key(field) == column_key(name)), name)


def _read(snapshot: Snapshot, labels: Labels, given: Reading) -> dict[str, tuple[str, ...]]:
    reading, _ = stored_reader(snapshot.settings, given)
    if not isinstance(labels, str | os.PathLike):
        return {str(id): labels_in(own, given.label_separator) for id, own in labels.items()}
    # The file may be one that `classify` wrote, with its guards against formulas.
    found = {
        id if snapshot.rows.find(id) else unguarded(id): tuple(map(unguarded, own))
        for id, own in read_labels(labels, reading).items()
    }
    if not found:
        raise InputError(f"{labels} has no rows: give each document's id and label on a row")
    return found


def _rows_of(snapshot: Snapshot, ids: list[str], labels: Labels) -> np.ndarray:
    rows = [snapshot.rows.find(id) for id in ids]
    if unknown := [id for id, row in zip(ids, rows, strict=True) if row is None]:
        place = f"{labels}: " if isinstance(labels, str | os.PathLike) else ""
        more = ", ..." if len(unknown) > _UNKNOWN_SHOWN else ""
        raise NotFoundError(
            f"{place}the index lacks {len(unknown):,} of the {len(ids):,} ids "
            f"({', '.join(map(repr, unknown[:_UNKNOWN_SHOWN]))}{more}), so nothing was labelled: "
            "correct or remove them, or index those documents first"
        )
    return np.array(rows, np.int64)


def _field_values(
    snapshot: Snapshot, field: str, given: list[tuple[str, ...]]
) -> tuple[list[Any], dict[str, str]]:
    """The labels as values of the field's type, so that filters find them; and all the types."""
    known = snapshot.settings.types
    kind = known.get(field, "list" if any(len(own) > 1 for own in given) else "text")
    types = FieldTypes({field: kind}, known | {field: kind}, lambda _, text: notices.warning(text))
    values = [
        list(own) if kind == "list" or len(own) > 1 else own and types.keep(field, own[0])
        for own in given
    ]
    return [value if own else None for value, own in zip(values, given, strict=True)], types.types
