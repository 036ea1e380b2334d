"""From the columns of a row to a document."""

from collections.abc import Sequence
from typing import Any

import orjson

from gistdex.document import Document, sections_from
from gistdex.errors import StorageError
from gistdex.store.annotations import Description, annotated, labelled, updated_description
from gistdex.store.sqlite.compression import Decompressor, require_round_trip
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
        """As users see it."""
        if self._document is None:
            document, annotations = self.as_given(), self._columns[8]
            self._document = (
                annotated(document, orjson.loads(annotations)) if annotations else document
            )
        return self._document

    def as_given(self) -> Document:
        """As its source gave it, without annotations."""
        _, id, _, title, text, labels, fields, parts, _, *sections = self._columns
        try:
            prose = self._decompressor.prose(title, text)
            return document_from(id, *prose, labels, fields, parts, *sections)
        except ValueError as error:
            require_round_trip()
            raise StorageError(
                f"the document {id!r} is damaged ({error}): run gistdex check --repair"
            ) from error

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
    sections: str | None = None,
) -> Document:
    """From an id and the columns of `contents`, decompressed. Format 1 has no sections."""
    described = labels_and_fields(labels, fields, None)
    structure = sections_from(orjson.loads(sections)) if sections else ()
    return Document(id, text, title, *described, _spans(parts), structure)


def _spans(parts: str | None) -> dict[str, tuple[int, int]]:
    return {name: tuple(span) for name, span in orjson.loads(parts).items()} if parts else {}


def labels_and_fields(
    labels: str | None, fields: str | None, annotations: str | None, *, labelling: bool = True
) -> Description:
    """From their columns, under what `update` set and, with `labelling`, what `label` set."""
    own = tuple(orjson.loads(labels)) if labels else (), orjson.loads(fields) if fields else {}
    if not annotations:
        return own
    given = orjson.loads(annotations)
    if "update" in given:
        own = updated_description(own, given["update"])
    return labelled(own, given) if labelling else own
