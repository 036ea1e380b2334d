"""Giving, renaming and removing labels, and undoing any of that.

What is given here is an annotation. It is laid over what the document's source says, and stays
when the document is indexed again.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex._util.spreadsheet import unguarded
from gistdex.document import storable_id
from gistdex.errors import InputError, NotFoundError, UsageError
from gistdex.evaluation.report import some_ids
from gistdex.formats.options import Reading
from gistdex.formats.records.fieldtypes import FieldTypes
from gistdex.formats.records.labels import labels_in, read_labels
from gistdex.ingest.reading import stored_reader
from gistdex.query.fields import unknown_name
from gistdex.store.sqlite.documents import Rows
from gistdex.store.transaction import WriteTransaction
from gistdex.store.whole import WholeIndex, WholeSnapshot, WholeWrite
from gistdex.tasks.common.labels import (
    Keys,
    annotation,
    exchanged,
    field_named,
    label_keys,
    labels_of,
    live_labels,
    store_keys,
    stored_keys,
)

Labels = Mapping[Any, Any] | FilePath
"""A file of ids and labels, or each id's label, list of labels, or None."""

_ById = dict[str, tuple[str, ...]]
_Wanted = Mapping[str, tuple[str, ...] | None]
"""The labels to give, by id. None goes back to what the document's source says."""

_RENAMES = "label renames"
"""The kind of the entry that lists a field's renames as [old, new], or None for one undone."""


@dataclass(frozen=True)
class LabelChanges:
    """What a call did to labels. `Index.undo_labels` takes it back."""

    before: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By id, the earlier labels of each document whose labels changed."""
    after: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The new labels of the same documents."""
    missing: list[str] = field(default_factory=list)
    """The ids that the index does not have."""
    skipped: list[str] = field(default_factory=list)
    """The ids that were left alone, so as not to overwrite their labels."""
    keys_before: Keys = field(default_factory=dict)
    """A renamed or removed label, with the number that it had."""
    keys_after: Keys = field(default_factory=dict)
    """The label that has that number now, if any has."""
    field: str | None = None
    """The field that was set, if it was not the labels."""
    renames: int | None = None
    """How many renames the index had seen by then, so that an undo can follow the later ones."""

    @property
    def overwritten(self) -> list[str]:
        """The ids of the documents that lost a label."""
        return [id for id, own in self.before.items() if set(own) - set(self.after[id])]

    def to_dict(self) -> dict[str, Any]:
        before, after = ({id: list(side[id]) for id in side} for side in (self.before, self.after))
        return vars(self) | {"before": before, "after": after, "overwritten": self.overwritten}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        try:
            ids = {*values["before"], *values["after"]}
            return cls(
                {str(id): labels_in(values["before"][id], None) for id in sorted(ids)},
                {str(id): labels_in(values["after"][id], None) for id in sorted(ids)},
                list(values.get("missing", ())),
                list(values.get("skipped", ())),
                {name: int(n) for name, n in values.get("keys_before", {}).items()},
                {name: int(n) for name, n in values.get("keys_after", {}).items()},
                None if values.get("field") is None else str(values["field"]),
                None if values.get("renames") is None else int(values["renames"]),
            )
        except (KeyError, TypeError, ValueError, AttributeError):
            raise UsageError(
                "changes to labels need 'before' and 'after', with the same ids: "
                "pass what to_dict gave"
            ) from None


def label(index: WholeIndex, labels: Labels, field: str | None, reading: Reading) -> int:
    """Give labels, and return how many documents got one. An unknown id refuses them all."""
    with index.read() as whole:
        given = _read(whole, labels, replace(reading, label=reading.label or field))
    with index.write() as write:
        relabelling = _Relabelling(write.before, list(given), field)
        if unknown := relabelling.missing:
            place = f"{labels}: " if isinstance(labels, str | os.PathLike) else ""
            raise NotFoundError(
                f"{place}the index lacks {len(unknown):,} of the {len(given):,} ids "
                f"({some_ids([*map(repr, unknown)])}), so nothing was "
                "labelled: correct or remove them, or index those documents first"
            )
        relabelling.apply({id: own or None for id, own in given.items()}, write)
    return sum(map(bool, given.values()))


def set_labels(
    index: WholeIndex, labels: Mapping[Any, Any], field: str | None, overwrite: bool, dry_run: bool
) -> LabelChanges:
    if isinstance(labels, str | os.PathLike):
        raise UsageError("set_labels takes a mapping of ids to labels: for a file, use label")
    given = {
        storable_id(str(id)): None if own is None else labels_in(own, None)
        for id, own in _pairs(labels)
    }

    def change(whole: WholeSnapshot, write: WholeWrite | None) -> LabelChanges:
        relabelling = _Relabelling(whole, list(given), field)
        free = (id for id, held in relabelling.held.items() if overwrite or not held.labels)
        return relabelling.apply({id: given[id] for id in free}, write)

    if dry_run:
        with index.read() as whole:
            return change(whole, None)
    with index.write() as write:
        return change(write.before, write)


def undo_labels(index: WholeIndex, changes: LabelChanges | Mapping[str, Any]) -> LabelChanges:
    """Put labels back, except in documents whose labels have changed again since."""
    if not isinstance(changes, LabelChanges):
        changes = LabelChanges.from_dict(changes)
    with index.write() as write:
        relabelling = _Relabelling(write.before, list(changes.before), changes.field)
        renames, seen = relabelling.renames, changes.renames
        for rename in filter(None, [] if seen is None else renames[seen:]):
            changes = _renamed(changes, *rename)
        if changes.keys_before and 0 < (seen or 0) <= len(renames):
            without_it = [None if n == seen else r for n, r in enumerate(renames, 1)]
            relabelling.store_renames(write, without_it)
        wanted = {
            id: None if changes.before[id] == held.source_labels else changes.before[id]
            for id, held in relabelling.held.items()
            if held.labels in (changes.after[id], changes.before[id])
        }
        undone = relabelling.apply(wanted, write)
        if changes.keys_before or changes.keys_after:
            keys = stored_keys(write.before, changes.field)
            keys = exchanged(keys, changes.keys_after, changes.keys_before)
            store_keys(write, changes.field, keys)
        return replace(undone, keys_before=changes.keys_after, keys_after=changes.keys_before)


def rename_label(index: WholeIndex, old: str, new: str | None, field: str | None) -> LabelChanges:
    """Rename `old`. If `new` is a label already the two are merged, and None removes it."""
    if isinstance(new, list | tuple | set):
        raise UsageError(f"a label has one new name, not {new!r}: for several, use set_labels")
    olds, news = labels_in([old], None), labels_in([new], None)
    if not olds or (new is not None and not news):
        raise UsageError("a label cannot be empty: give the old name and the new one")
    with index.write() as write:
        whole, (old,) = write.before, olds
        if old not in (keys := label_keys(whole, field)):
            raise NotFoundError(str(unknown_name("label", old, keys)))
        freed = {old: keys[old]}
        taken = {name: keys[old] for name in news if name == old or name not in keys}
        store_keys(write, field, exchanged(keys, freed, taken))

        held = {row: own for row, own in live_labels(whole, field).items() if old in own}
        ids = whole.read(Rows.ids, np.fromiter(held, np.int64))
        wanted = _with_name(dict(zip(ids, held.values(), strict=True)), old, new)
        relabelling = _Relabelling(whole, ids, field)
        changes = relabelling.apply(wanted, write)
        renames = [*relabelling.renames, [old, news[0] if news else None]]
        relabelling.store_renames(write, renames)
    return replace(changes, keys_before=freed, keys_after=taken, renames=len(renames))


def _renamed(changes: LabelChanges, old: str, new: str | None) -> LabelChanges:
    """The changes as they read after a later rename."""
    keys = {new if name == old else name: n for name, n in changes.keys_after.items()}
    return replace(
        changes,
        before=_with_name(changes.before, old, new),
        after=_with_name(changes.after, old, new),
        keys_after={name: n for name, n in keys.items() if name},
    )


def _with_name(labels: _ById, old: str, new: str | None) -> _ById:
    return {
        id: labels_in([new if name == old else name for name in own], None)
        for id, own in labels.items()
    }


class _Held(NamedTuple):
    """A document's labels: as they are now, as its source has them, and as the user gave them."""

    labels: tuple[str, ...]
    source_labels: tuple[str, ...]
    annotation: Any


class _Relabelling:
    """Some documents' labels, or values of one field, and a change to them."""

    def __init__(self, whole: WholeSnapshot, ids: list[str], field: str | None) -> None:
        if field is not None and not field.strip():
            raise UsageError("the field's name is empty: give one, as in --field team")
        self._whole, self._field = whole, field and field_named(whole.root.settings, field)
        self.renames: list[Any] = whole.root.entry(_RENAMES, self._field or "") or []
        rows = {id: whole.find(id) for id in ids}
        self.missing = [id for id, row in rows.items() if row is None]
        found = {id: row for id, row in rows.items() if row is not None}
        present = np.fromiter(found.values(), np.int64)
        sources = whole.read(Rows.source_labels_and_fields, present)
        annotations = whole.read(Rows.annotations, present)
        self.held: dict[str, _Held] = {}
        for id, source, given in zip(found, sources, annotations, strict=True):
            own, value = labels_of(*source, self._field), annotation(given, self._field)
            self.held[id] = _Held(own if value is None else labels_in(value, None), own, value)

    def apply(self, wanted: _Wanted, write: WholeWrite | None) -> LabelChanges:
        """Give the wanted labels, and skip other documents. With no `write`, nothing changes."""
        skipped = [id for id in self.held if id not in wanted]
        changes = LabelChanges(
            {}, {}, self.missing, skipped, field=self._field, renames=len(self.renames)
        )
        values, types = self._values(wanted)
        by_shard: dict[int, dict[str, Any]] = {}
        for id, value in values.items():
            held = self.held[id]
            if value != held.annotation:
                by_shard.setdefault(self._whole.shard_of(id), {})[id] = value
            after = held.source_labels if value is None else labels_in(value, None)
            if after != held.labels:
                changes.before[id], changes.after[id] = held.labels, after
        if write and by_shard:
            write.root.update_settings(types=types)
            for number, own in by_shard.items():
                write.shard_edits[number] = partial(_annotate, own, self._field)
        return changes

    def store_renames(self, write: WholeWrite, renames: list[Any]) -> None:
        write.root.put_entry(_RENAMES, self._field or "", renames)

    def _values(self, wanted: _Wanted) -> tuple[dict[str, Any], dict[str, str]]:
        """The annotations to store, typed so that filters find them; and all fields' types."""
        known, field = self._whole.root.settings.types, self._field
        # An empty list hides the source's labels. With none to hide, there is nothing to store.
        values: dict[str, Any] = {
            id: list(own) if own or (own is not None and self.held[id].source_labels) else None
            for id, own in wanted.items()
        }
        if not field:
            return values, known
        kind = known.get(
            field, "list" if any(len(v or ()) > 1 for v in values.values()) else "text"
        )
        types = FieldTypes({field: kind}, known | {field: kind}, lambda _, t: notices.warning(t))
        for id, own in values.items():
            if kind != "list" and own and len(own) == 1:
                values[id] = types.keep(field, own[0])
        return values, types.types


def _annotate(values: Mapping[str, Any], field: str | None, batch: WriteTransaction) -> None:
    rows = batch.before.rows.require(list(values)).tolist()
    batch.annotate(dict(zip(rows, values.values(), strict=True)), field)


def _pairs(labels: Any) -> Iterable[tuple[Any, Any]]:
    if not hasattr(labels, "items") or hasattr(labels, "columns"):  # A frame's items are columns.
        raise UsageError(
            f"labels cannot be a {type(labels).__name__}: give a mapping or a Series from ids to "
            "labels, such as dict(zip(ids, labels))"
        )
    return labels.items()


def _read(whole: WholeSnapshot, labels: Labels, given: Reading) -> _ById:
    reading = stored_reader(whole.root.settings, given).reading
    if not isinstance(labels, str | os.PathLike):
        return {str(id): labels_in(own, given.label_separator) for id, own in _pairs(labels)}
    # The file may be one that `classify` wrote, with its guards against formulas.
    found = {
        id if whole.find(id) else unguarded(id): tuple(map(unguarded, own))
        for id, own in read_labels(labels, reading).items()
    }
    if not found:
        raise InputError(f"{labels} has no rows: give each document's id and label on a row")
    return found
