"""Reading the labels that documents have, or the values of a field as labels."""

from collections import Counter
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.records.labels import labels_in
from gistdex.formats.tables.table import column_key
from gistdex.store.settings import Settings
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot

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
    """Those that were labelled or indexed last come first."""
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
    """By row, for the documents that have any."""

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
    """Its title, or else how its text begins."""
    words = " ".join((document.title.strip() or document.text.strip())[: 4 * _HEADLINE].split())
    return words if len(words) <= _HEADLINE else words[: _HEADLINE - 1] + "…"
