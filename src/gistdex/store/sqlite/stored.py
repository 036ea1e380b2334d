"""Reading documents by their rows."""

from collections.abc import Sequence
from typing import Any

import orjson

from gistdex.document import Document, sections_from, storable_id
from gistdex.errors import StorageError
from gistdex.store.annotations import (
    Description,
    annotated,
    labelled,
    not_overridden,
    updated_description,
)
from gistdex.store.sqlite.compression import Decompressor, require_round_trip
from gistdex.store.sqlite.database import Connection, number_list

_SELECT = (
    "SELECT row, documents.id, {}, labels, fields, parts, sections, annotations, "
    "(SELECT origin FROM origins WHERE id = documents.origin) FROM json_each(?) "
    "CROSS JOIN documents ON row = value CROSS JOIN contents USING (row)"
)
_WHOLE, _WITHOUT_TEXT = _SELECT.format("title, text"), _SELECT.format("'', ''")


def stored_at(
    connection: Connection, decompressor: Decompressor, rows: Any, *, texts: bool = True
) -> list["Stored"]:
    """The documents at these rows, in their order. A row that has none is left out."""
    found = connection.execute(_WHOLE if texts else _WITHOUT_TEXT, (number_list(rows),)).fetchall()
    decompressor.read_dictionaries(connection, [columns[3] for columns in found])
    return [Stored(columns, decompressor) for columns in found]


def row_of(connection: Connection, id: str) -> int | None:
    found = connection.execute("SELECT row FROM documents WHERE id = ?", (storable_id(id),))
    return next((row for (row,) in found), None)


class Stored:
    """A document that is decompressed when it is first read. That needs no connection."""

    __slots__ = "_columns", "_decompressor", "_document", "_prose", "row"

    def __init__(self, columns: Sequence[Any], decompressor: Decompressor) -> None:
        self.row: int = columns[0]
        self._columns, self._decompressor = columns, decompressor
        self._document: Document | None = None
        self._prose: tuple[str, str] | None = None

    @classmethod
    def of(cls, row: int, document: Document, origin: str = "") -> "Stored":
        stored = cls([row, origin], Decompressor())
        stored._document = document
        return stored

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored.of, (self.row, self.document, self.origin)

    @property
    def origin(self) -> str:
        return self._columns[-1] or ""

    @property
    def description(self) -> Description:
        """The labels and the fields."""
        if self._document:
            return self._document.labels, self._document.fields
        return labels_and_fields(self._columns[4], self._columns[5], self._columns[8])

    @property
    def document(self) -> Document:
        """The document as users see it."""
        if self._document is None:
            document, annotations = self.as_given(), self._columns[8]
            self._document = (
                annotated(document, orjson.loads(annotations)) if annotations else document
            )
        return self._document

    def prose(self) -> tuple[str, str]:
        """The document's title and text. A snippet needs no more, and the rest is slow to make."""
        if self._document is None and '"update"' not in (self._columns[8] or ""):
            try:
                self._prose = self._prose or self._decompressor.prose(*self._columns[2:4])
                return self._prose
            except (ValueError, TypeError):
                pass  # `as_given` names the damage.
        return self.document.title, self.document.text

    def as_given(self) -> Document:
        """The document as its source gave it, without annotations."""
        _, id, title, text, *rest, annotations, _ = self._columns
        try:
            prose = self._prose or self._decompressor.prose(title, text)
            document = document_from(id, *prose, *rest)
            if annotations:
                document.derived.update(orjson.loads(annotations).get("derived", ()))
            return document
        except (ValueError, TypeError) as error:
            require_round_trip()
            raise StorageError(
                f"the document {id!r} is damaged ({error}): run gistdex check --repair"
            ) from error


def document_from(
    id: str,
    title: str,
    text: str,
    labels: str | None,
    fields: str | None,
    parts: str | None,
    sections: str | None,
) -> Document:
    """A document from its id and the columns of `contents`, decompressed."""
    described = labels_and_fields(labels, fields, None)
    structure = sections_from(orjson.loads(sections)) if sections else ()
    return Document(id, text, title, *described, _spans(parts), structure)


def _spans(parts: str | None) -> dict[str, tuple[int, int]]:
    return {name: tuple(span) for name, span in orjson.loads(parts).items()} if parts else {}


def labels_and_fields(
    labels: str | None, fields: str | None, annotations: str | None, *, labelling: bool = True
) -> Description:
    """The stored values, overlaid with what `update` set and, with `labelling`, `label` too."""
    own = tuple(orjson.loads(labels)) if labels else (), orjson.loads(fields) if fields else {}
    if not annotations:
        return own
    given = orjson.loads(annotations)
    if "update" in given:
        own = updated_description(own, given["update"])
    own = labelled(own, given) if labelling else own
    return own[0], own[1] | not_overridden(given.get("derived", {}), own[1])
