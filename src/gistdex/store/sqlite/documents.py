"""The stored documents, as of one commit."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex.document import Document
from gistdex.errors import NotFoundError
from gistdex.store.annotations import Annotations, Description
from gistdex.store.sqlite.compression import Decompressor
from gistdex.store.sqlite.database import Connection, State, as_json, number_list
from gistdex.store.sqlite.stored import Stored, labels_and_fields, row_of, stored_at

_VERSION = "documents.row, documents.id, origins.origin, digest, annotations, arrived"
_VERSION_TABLES = (
    "CROSS JOIN origins ON origins.id = documents.origin CROSS JOIN contents USING (row)"
)


class Version(NamedTuple):
    """All that a sync needs to know of a stored document."""

    row: int
    id: str
    origin: str
    digest: bytes
    annotations: Annotations
    """What the user did to the document. It always includes ``first_indexed``."""


def _version(columns: Sequence[Any]) -> Version:
    row, id, origin, digest, annotations, arrived = columns
    given = orjson.loads(annotations) if annotations else {}
    given.setdefault("first_indexed", arrived)
    return Version(row, id, origin, digest, given)


class Rows:
    """Reads documents by their rows, and answers in that order. A write sees its own changes."""

    def __init__(self, connection: Connection, state: State, decompressor: Decompressor) -> None:
        self._connection, self._state, self._decompressor = connection, state, decompressor

    def live(self, after: int = 0) -> np.ndarray:
        """The rows above `after`, ascending."""
        query = "SELECT row FROM documents WHERE row > ? AND row <= ? ORDER BY row"
        found = self._connection.execute(query, (after, self._state.last_row))
        return np.array([row for (row,) in found], np.int64)

    def find(self, document_id: str) -> int | None:
        return row_of(self._connection, document_id)

    def require(self, ids: Sequence[str]) -> np.ndarray:
        rows = [self.find(document_id) for document_id in ids]
        if None in rows:
            raise NotFoundError(
                f"no document has the id {ids[rows.index(None)]!r}: search and export show ids"
            )
        return np.array(rows, np.int64)

    def ids(self, rows: np.ndarray) -> list[str]:
        return [document_id for (document_id,) in self._select("documents.id", "documents", rows)]

    def ids_and_origins(self, rows: np.ndarray) -> list[tuple[str, str]]:
        origin = "(SELECT origin FROM origins WHERE id = documents.origin)"
        return self._select(f"documents.id, {origin}", "documents", rows)

    def arrival_times(self, rows: np.ndarray) -> np.ndarray:
        """When each document's text was added, in seconds since 1970."""
        return np.array([time for (time,) in self._select("arrived", "documents", rows)])

    def change_times(self, rows: np.ndarray) -> np.ndarray:
        """When each document was last added or labelled."""
        found = self._select("ifnull(changed, arrived)", "documents", rows)
        return np.array([time for (time,) in found])

    def first_indexed(self, rows: np.ndarray) -> np.ndarray:
        """When each document was first added. Unlike its arrival, an edit does not move it."""
        found = zip(self.annotations(rows), self.arrival_times(rows), strict=True)
        return np.array([given.get("first_indexed", arrived) for given, arrived in found])

    def changed_after(self, time: float) -> np.ndarray:
        """The rows that were added, replaced, updated or labelled after this time, ascending."""
        before = self._connection.execute(
            "SELECT row FROM documents WHERE ifnull(changed, arrived) <= ? "
            "ORDER BY row DESC LIMIT 1",
            (time,),
        ).fetchone()
        return self.live(after=before[0] if before else 0)

    def annotations(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """What the user did to each document, as `gistdex.store.annotations` describes."""
        return [
            orjson.loads(a) if a else {} for (a,) in self._select("annotations", "contents", rows)
        ]

    def source_labels_and_fields(self, rows: np.ndarray) -> list[Description]:
        """The labels and fields beneath those that `label` has set."""
        found = self._select("labels, fields, annotations", "contents", rows)
        return [labels_and_fields(*columns, labelling=False) for columns in found]

    def as_given(self, rows: np.ndarray) -> list[Document]:
        """The documents as their sources gave them, without annotations."""
        return [stored.as_given() for stored in self.stored(rows)]

    def versions(self, rows: np.ndarray) -> list[Version]:
        found = self._select(_VERSION, "documents", rows, _VERSION_TABLES)
        return list(map(_version, found))

    def versions_of(self, ids: Sequence[str]) -> dict[str, Version]:
        """The versions of the documents with these ids, where there are any."""
        found = self._connection.execute(
            f"SELECT {_VERSION} FROM documents {_VERSION_TABLES} "
            f"WHERE documents.id IN ({','.join('?' * len(ids))})",
            ids,
        )
        return {columns[1]: _version(columns) for columns in found}

    def from_origins(self, origins: Collection[str]) -> np.ndarray:
        """The rows that have these origins. If any can, all rows are looked at."""
        numbers = self._connection.execute(
            "SELECT origins.id FROM json_each(?) CROSS JOIN origins ON origin = value",
            (as_json(list(origins)),),
        ).fetchall()
        if not numbers:
            return np.empty(0, np.int64)
        found = self._connection.execute(
            "SELECT row FROM documents WHERE row <= ? "
            "AND origin IN (SELECT value FROM json_each(?))",
            (self._state.last_row, as_json([n for (n,) in numbers])),
        )
        return np.array([row for (row,) in found], np.int64)

    def stored(self, rows: np.ndarray) -> list[Stored]:
        return stored_at(self._connection, self._decompressor, rows)

    def documents(self, rows: np.ndarray) -> list[Document]:
        return [stored.document for stored in self.stored(rows)]

    def labels_and_fields(self, rows: np.ndarray) -> list[Description]:
        found = self._select("labels, fields, annotations", "contents", rows)
        return [labels_and_fields(*columns) for columns in found]

    def _select(self, columns: str, table: str, rows: np.ndarray, join: str = "") -> list[Any]:
        return self._connection.execute(
            f"SELECT {columns} FROM json_each(?) CROSS JOIN {table} ON {table}.row = value {join}",
            (number_list(rows),),
        ).fetchall()
