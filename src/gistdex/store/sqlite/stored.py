"""From the columns of a row to a document."""

from collections.abc import Sequence
from typing import Any

import orjson

from gistdex.document import Document, sections_from
from gistdex.errors import StorageError
from gistdex.store.sqlite.compression import Decompressor
from gistdex.store.sqlite.token_store import passage_ends, text_spans

COLUMNS = "passages, documents.id, contents.*"
"""What `Stored` is made from. The text is the fifth."""


class Stored:
    """A document that is decompressed when it is first read. That needs no connection."""

    __slots__ = "_columns", "_decompressor", "_document"

    def __init__(self, columns: Sequence[Any], decompressor: Decompressor) -> None:
        self._columns, self._decompressor = columns, decompressor
        self._document: Document | None = None

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        return None, {"_columns": self._columns[:1], "_document": self.document}

    @property
    def document(self) -> Document:
        if self._document is None:
            _, id, _, title, text, *others = self._columns
            try:
                self._document = document_from(id, *self._decompressor.prose(title, text), *others)
            except ValueError as error:
                raise StorageError(
                    f"the document {id!r} is damaged ({error}): run gistdex check --repair"
                ) from error
        return self._document

    def span(self, passage: int) -> tuple[int, int]:
        """Where a passage is in the text."""
        if not (table := self._columns[0]):
            return 0, len(self.document.text)
        ends = passage_ends(table)[:, 1]
        return int(ends[passage - 1]) if passage else 0, int(ends[passage])

    @property
    def spans(self) -> list[tuple[int, int]]:
        return text_spans(self._columns[0], self.document.text)


def document_from(
    id: str,
    title: str,
    text: str,
    labels: str | None,
    fields: str | None,
    parts: str | None,
    annotations: str | None,
    sections: str | None = None,
) -> Document:
    """From an id and the columns of `contents`, decompressed. Format 1 has no sections."""
    described = labels_and_fields(labels, fields, annotations)
    structure = sections_from(orjson.loads(sections)) if sections else ()
    return Document(id, text, title, *described, _spans(parts), structure)


def _spans(parts: str | None) -> dict[str, tuple[int, int]]:
    return {name: tuple(span) for name, span in orjson.loads(parts).items()} if parts else {}


def labels_and_fields(
    labels: str | None, fields: str | None, annotations: str | None
) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Those that the document came with, under those that `label` set."""
    own_labels = orjson.loads(labels) if labels else ()
    own_fields = orjson.loads(fields) if fields else {}
    if not annotations:
        return tuple(own_labels), own_fields
    given = orjson.loads(annotations)
    return tuple(given.get("labels", own_labels)), own_fields | given.get("fields", {})
