"""Reading the labels that documents have, or the values of a field as labels, and their keys."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import count, islice
from typing import Any

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.records.labels import labels_in
from gistdex.formats.tables.table import column_key
from gistdex.store.settings import Settings
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeIndex, WholeSnapshot, WholeWrite

_HEADLINE = 120


@dataclass(frozen=True)
class LabelledDocument:
    """A document with its labels."""

    id: str
    title: str
    """Its title, or else how its text begins."""
    labels: tuple[str, ...]
    from_source: bool
    """Whether the labels came with the document, and were not given afterwards."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"labels": list(self.labels)}


def count_labels(whole: WholeSnapshot, field: str | None) -> dict[str, int]:
    """How many documents have each label, the commonest first."""
    counts = Counter(label for own in live_labels(whole, field).values() for label in own)
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def labelled_documents(
    whole: WholeSnapshot, label: str | None, field: str | None, k: int | None, offset: int
) -> list[LabelledDocument]:
    """A page of the documents with labels. Those labelled or indexed last come first."""
    if offset < 0 or (k or 0) < 0:
        raise UsageError(f"k and offset are 0 or more, not {k} and {offset}")
    held, wanted = live_labels(whole, field), set(labels_in([label], None))
    rows = np.array([row for row, own in held.items() if wanted.issubset(own)], np.int64)
    latest = zip(whole.read(Rows.change_times, rows), rows.tolist(), strict=True)
    page = islice(sorted(latest, reverse=True), offset, None if k is None else offset + k)
    rows = np.array([row for _, row in page], np.int64)
    field = field and field_named(whole.root.settings, field)
    found = zip(
        rows.tolist(), whole.documents(rows), whole.read(Rows.annotations, rows), strict=True
    )
    return [
        LabelledDocument(
            document.id, headline(document), held[row], annotation(given, field) is None
        )
        for row, document, given in found
    ]


def live_labels(whole: WholeSnapshot, field: str | None) -> dict[int, tuple[str, ...]]:
    """The labels of each document that has any, by row."""

    def read() -> dict[int, tuple[str, ...]]:
        name = field and field_named(whole.root.settings, field)
        return {
            row: own
            for rows in chunks(whole.live())
            for row, held in zip(
                rows.tolist(), whole.read(Rows.labels_and_fields, rows), strict=True
            )
            if (own := labels_of(*held, name))
        }

    return whole.remember(("labels", field), read)


def labels_of(
    labels: tuple[str, ...], fields: dict[str, Any], field: str | None
) -> tuple[str, ...]:
    return labels if field is None else labels_in(fields.get(field), None)


def annotation(annotations: dict[str, Any], field: str | None) -> Any:
    """The value that `label` has laid over a document's labels or field, or None."""
    return annotations.get("labels") if field is None else annotations.get("fields", {}).get(field)


def field_named(settings: Settings, name: str) -> str | None:
    """The field's stored spelling, or None if it is the one that `--label` took the labels from."""
    if name in settings.types:
        return name
    source = settings.reading.get("label")
    if source and column_key(source) == column_key(name):
        return None
    return next((field for field in settings.types if column_key(field) == column_key(name)), name)


def headline(document: Document) -> str:
    """A document's title, or else how its text begins."""
    words = " ".join((document.title.strip() or document.text.strip())[: 4 * _HEADLINE].split())
    return words if len(words) <= _HEADLINE else words[: _HEADLINE - 1] + "…"


# Each label's number, which is its key in the web app. A label with one exists even if unused.


_KIND = "label keys"

Keys = dict[str, int]


def label_keys(whole: WholeSnapshot, field: str | None) -> Keys:
    """Every label's number. Those with none stored get the free ones, by name."""
    return _numbered(stored_keys(whole, field), sorted(count_labels(whole, field)))


def create_labels(index: WholeIndex, names: Iterable[str], field: str | None) -> Keys:
    """Number new labels. A name that differs from an existing label only in case means that one."""
    cleaned = [labels_in([name], None) for name in names]
    if not all(cleaned):
        raise UsageError("a label cannot be empty: give it a name")
    with index.write() as write:
        keys, meant = label_keys(write.before, field), []
        by_fold = {name.casefold(): name for name in reversed(keys)}
        for (name,) in cleaned:
            meant.append(name if name in keys else by_fold.setdefault(name.casefold(), name))
        store_keys(write, field, keys := _numbered(keys, meant))
    return {name: keys[name] for name in meant}


def stored_keys(whole: WholeSnapshot, field: str | None) -> Keys:
    return whole.root.entry(_KIND, _entry_name(whole, field)) or {}


def store_keys(write: WholeWrite, field: str | None, keys: Keys) -> None:
    write.root.put_entry(_KIND, _entry_name(write.before, field), keys)


def exchanged(keys: Keys, old: Mapping[str, int], new: Mapping[str, int]) -> Keys:
    """The keys without those of `old`, and with those of `new` whose numbers are free."""
    kept = {name: number for name, number in keys.items() if old.get(name) != number}
    return {name: n for name, n in new.items() if n not in kept.values()} | kept


def _numbered(keys: Keys, names: Iterable[str]) -> Keys:
    taken = set(keys.values())
    free = (number for number in count(1) if number not in taken)
    added = zip(dict.fromkeys(name for name in names if name not in keys), free, strict=False)
    return dict(sorted([*keys.items(), *added], key=lambda pair: pair[1]))


def _entry_name(whole: WholeSnapshot, field: str | None) -> str:
    return (field and field_named(whole.root.settings, field)) or ""
