"""The stored documents, as of one commit."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex.arrays import chunks
from gistdex.document import Document, storable_id
from gistdex.errors import NotFoundError
from gistdex.store.annotations import Annotations
from gistdex.store.sqlite.database import Connection, Totals, as_json, number_list
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.lexicon import Lexicon
from gistdex.store.sqlite.schema import format_of
from gistdex.store.sqlite.stored import COLUMNS, Stored, labels_and_fields
from gistdex.store.sqlite.token_store import Analyses
from gistdex.text.corpus import Corpus
from gistdex.text.values import field_terms

_VERSION = (
    "documents.row, documents.id, origins.origin, digest, annotations, "
    "(SELECT time FROM commits WHERE number = arrived)"
)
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
    """They always include ``first_indexed``."""


def _version(columns: Sequence[Any]) -> Version:
    row, id, origin, digest, annotations, arrived = columns
    given = orjson.loads(annotations) if annotations else {}
    given.setdefault("first_indexed", arrived or time.time())  # This write has no time yet.
    return Version(row, id, origin, digest, given)


class Rows:
    """Methods that take rows answer in the order of those rows."""

    def __init__(
        self, connection: Connection, totals: Totals, decoder: Decoder, *, is_writing: bool = True
    ) -> None:
        self._connection = connection
        self._totals = totals
        self._decoder = decoder
        self._term_names: dict[int, str] = {}
        self._commit = None if is_writing else totals.commit

    def live(self, after: int = 0) -> np.ndarray:
        """The rows above `after` that are visible, ascending."""
        found = self._connection.execute(
            "SELECT row FROM documents WHERE row > ? AND row <= ? "
            "AND (removed IS NULL OR removed > ?)",
            (after, self._totals.last_row, self._totals.commit),
        )
        return np.array([row for (row,) in found], np.int64)

    def sample(self, size: int, rng: "np.random.Generator") -> np.ndarray:
        """About so many visible rows, ascending, in a time that does not grow with the rest."""
        last, live = self._totals.last_row, self._totals.documents or 1
        drawn = np.sort(rng.choice(last, min(last, size * last // live), replace=False)) + 1
        found = self._connection.execute(
            "SELECT row FROM json_each(?) CROSS JOIN documents ON row = value "
            "WHERE removed IS NULL OR removed > ?",
            (number_list(drawn), self._totals.commit),
        )
        return np.array([row for (row,) in found], np.int64)

    def removed(self, after: int = 0) -> np.ndarray:
        """The rows that were removed after a commit, until `compact` forgets them."""
        found = self._connection.execute(
            "SELECT row FROM documents WHERE removed > ? AND removed <= ?",
            (after, self._totals.commit),
        )
        return np.array([row for (row,) in found], np.int64)

    def has_deleted_text(self) -> bool:
        """Whether a removed row holds anything but a copy of a live one, as labelling leaves."""
        found = self._connection.execute(
            "SELECT 1 FROM documents AS old WHERE removed NOT NULL AND NOT EXISTS (SELECT 1 FROM "
            "documents WHERE id = old.id AND removed IS NULL AND arrived = old.arrived) LIMIT 1"
        )
        return found.fetchone() is not None

    def find(self, document_id: str) -> int | None:
        found = self._connection.execute(
            "SELECT row FROM documents WHERE id = ?1 AND removed IS NULL AND added <= ?2 UNION ALL "
            "SELECT row FROM documents WHERE id = ?1 AND removed > ?2 AND added <= ?2",
            (storable_id(document_id), self._totals.commit),
        ).fetchone()
        return found and found[0]

    def require(self, ids: Sequence[str]) -> np.ndarray:
        rows = [self.find(document_id) for document_id in ids]
        if None in rows:
            raise NotFoundError(
                f"no document has the id {ids[rows.index(None)]!r}: search and export show ids"
            )
        return np.array(rows, np.int64)

    def ids(self, rows: np.ndarray) -> list[str]:
        return [document_id for (document_id,) in self._select("documents.id", "documents", rows)]

    def titles(self, rows: np.ndarray) -> list[str]:
        return [document.title for part in chunks(rows, 500) for document in self.documents(part)]

    def ids_and_origins(self, rows: np.ndarray) -> list[tuple[str, str]]:
        origin = "(SELECT origin FROM origins WHERE id = documents.origin)"
        has_table = format_of(self._connection) > 1
        return self._select(f"documents.id, {origin if has_table else 'origin'}", "documents", rows)

    def arrival_times(self, rows: np.ndarray) -> np.ndarray:
        """When each document's text was added, in seconds since 1970."""
        column = "(SELECT time FROM commits WHERE number = arrived)"
        return np.array([time for (time,) in self._select(column, "documents", rows)])

    def change_times(self, rows: np.ndarray) -> np.ndarray:
        """When each document was last added or labelled. After `compact`, it may be earlier."""
        column = "(SELECT time FROM commits WHERE number <= added ORDER BY number DESC LIMIT 1)"
        return np.array([time for (time,) in self._select(column, "documents", rows)])

    def first_indexed(self, rows: np.ndarray) -> np.ndarray:
        """When each document's id was added. Unlike its arrival, a replacement does not move it."""
        found = zip(self.annotations(rows), self.arrival_times(rows), strict=True)
        return np.array([given.get("first_indexed", arrived) for given, arrived in found])

    def indexed_after(self, time: float) -> np.ndarray:
        """The visible rows whose ids were added after this time, ascending."""
        before = self._connection.execute(
            "SELECT last_row FROM commits WHERE time <= ? ORDER BY number DESC LIMIT 1", (time,)
        ).fetchone()
        rows = self.live(after=before[0] if before else 0)
        return rows[self.first_indexed(rows) > time]

    def annotations(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """What the user did to each document, as `gistdex.store.annotations` describes."""
        return [
            orjson.loads(a) if a else {} for (a,) in self._select("annotations", "contents", rows)
        ]

    def source_labels_and_fields(
        self, rows: np.ndarray
    ) -> list[tuple[tuple[str, ...], dict[str, Any]]]:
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
        """By id, those of the documents that are live. A write sees its own changes."""
        found = self._connection.execute(
            f"SELECT {_VERSION} FROM documents {_VERSION_TABLES} "
            f"WHERE documents.id IN ({','.join('?' * len(ids))}) AND removed IS NULL",
            ids,
        )
        return {columns[1]: _version(columns) for columns in found}

    def from_origins(self, origins: Collection[str]) -> np.ndarray:
        """The live rows that have these origins. If any can, all rows are looked at."""
        numbers = self._connection.execute(
            "SELECT origins.id FROM json_each(?) CROSS JOIN origins ON origin = value",
            (as_json(list(origins)),),
        ).fetchall()
        if not numbers:
            return np.empty(0, np.int64)
        # A table that was migrated from format 1 has the numbers as text.
        found = self._connection.execute(
            "SELECT row FROM documents WHERE row <= ? AND removed IS NULL "
            "AND CAST(origin AS INTEGER) IN (SELECT value FROM json_each(?))",
            (self._totals.last_row, as_json([n for (n,) in numbers])),
        )
        return np.array([row for (row,) in found], np.int64)

    def analyses(self, rows: np.ndarray) -> Analyses:
        return self.deferred_analyses(rows)()

    def deferred_analyses(self, rows: np.ndarray) -> Callable[[], Analyses]:
        """They are read now. Decoding them can wait until the connection has gone."""
        records = self._select("documents.id, title_length, tokens, passages", "documents", rows)
        table = self._decoder.role_table(self._connection, self._commit)
        return partial(self._decoder.analyses, table, rows, records)

    def stored(self, rows: np.ndarray) -> list[Stored]:
        found = self._select(COLUMNS, "documents", rows, "CROSS JOIN contents USING (row)")
        decompressor = self._decoder.decompressor
        decompressor.read_dictionaries(self._connection, [columns[4] for columns in found])
        return [Stored(columns, decompressor) for columns in found]

    def documents(self, rows: np.ndarray) -> list[Document]:
        return [stored.document for stored in self.stored(rows)]

    def labels_and_fields(self, rows: np.ndarray) -> list[tuple[tuple[str, ...], dict[str, Any]]]:
        found = self._select("labels, fields, annotations", "contents", rows)
        return [labels_and_fields(*columns) for columns in found]

    def field_terms(self, rows: np.ndarray) -> list[set[str]]:
        """Documents that have the same labels and fields share one set."""
        found = self._select("labels, fields, annotations", "contents", rows)
        terms = {columns: field_terms(*labels_and_fields(*columns)) for columns in set(found)}
        return list(map(terms.__getitem__, found))

    def corpus(self, rows: np.ndarray, *, whole: bool = False, labelled: bool = False) -> Corpus:
        """The documents' passages, or with `whole` each document as one."""
        return self.corpus_of(self.analyses(rows), whole=whole, labelled=labelled)

    def corpus_of(
        self,
        analyses: Analyses,
        *,
        whole: bool = False,
        in_context: bool = False,
        labelled: bool = False,
    ) -> Corpus:
        """With `in_context`, each passage starts with its title and its headings.

        The corpus's `texts` can be called only while the snapshot is open.
        """
        if in_context:
            tokens, offsets = analyses.passages_in_context()
        else:
            tokens = analyses.tokens
            offsets = analyses.offsets if whole else analyses.passage_offsets
        present = np.zeros(tokens.max(initial=0) + 1, bool)
        present[tokens] = True
        ids = np.flatnonzero(present)
        numbers = np.empty(len(present), np.int32)
        numbers[ids] = np.arange(len(ids))
        corpus = Corpus(
            terms=self._terms(ids.tolist()),
            tokens=numbers[tokens],
            offsets=offsets,
            texts=lambda: self._texts(analyses.rows, whole),
        )
        if not labelled:
            return corpus
        labels = [labels for labels, _ in self.labels_and_fields(analyses.rows)]
        return replace(
            corpus, labels=labels if whole else [labels[i] for i in analyses.passage_owners]
        )

    def _terms(self, ids: list[int]) -> list[str]:
        """One block of documents after another has mostly the same."""
        names, lexicon = self._term_names, Lexicon(self._connection, self._decoder)
        new = [id for id in ids if id not in names]
        names.update(zip(new, lexicon.terms(np.array(new, np.int64)), strict=True))
        return list(map(names.__getitem__, ids))

    def _texts(self, rows: np.ndarray, whole: bool) -> list[str]:
        return [
            f"{'' if start else one.document.title}\n{one.document.text[start:end]}".strip()
            for one in self.stored(rows)
            for start, end in ([(0, len(one.document.text))] if whole else one.spans)
        ]

    def _select(self, columns: str, table: str, rows: np.ndarray, join: str = "") -> list[Any]:
        return self._connection.execute(
            f"SELECT {columns} FROM json_each(?) CROSS JOIN {table} ON {table}.row = value {join}",
            (number_list(rows),),
        ).fetchall()
