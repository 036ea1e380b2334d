"""One write: all of it becomes visible, or none."""

import hashlib
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex._util.arrays import chunks
from gistdex._util.processes import side_by_side
from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.store.annotations import Annotations, annotated, without
from gistdex.store.derived import write_file
from gistdex.store.model import TrainedModel
from gistdex.store.segments import SegmentFiles, SegmentWriter
from gistdex.store.snapshot import Snapshot, View
from gistdex.store.sqlite import database
from gistdex.store.sqlite.compression import Compressor, Decompressor
from gistdex.store.sqlite.database import Connection, as_json, number_list
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import FileRecord

_COMMITS_BETWEEN_TIDYING = 100
CHUNK = 1_000
"""How many documents to add at a time. So few stay in the processor's cache, and a full chunk is
inserted by one statement, which runs without the interpreter.
"""


class Arrival(NamedTuple):
    """A document to store, as its source gives it."""

    document: Document
    digest: bytes
    origin: str
    annotations: Annotations | None = None
    replaces: int | None = None
    """The row that it takes the place of."""


def digest_of(document: Document) -> bytes:
    """Equal for equal content, whatever the order of the fields."""
    content: list[Any] = [document.title, document.text, document.labels, document.fields]
    if document.sections:
        content.append(_section_rows(document))
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()[:16]


class WriteTransaction:
    """The changes of one ``with store.write()``, to SQLite and to the segments."""

    def __init__(self, connection: Connection, view: View, files: Path, progress: Progress) -> None:
        self._connection, self._view, self._files = connection, view, files
        self._progress = progress
        self.before = Snapshot(connection, view)
        """A snapshot whose state and segments are as they were when the batch began."""
        # A dictionary of this write must not outlast it, if it is rolled back.
        self._rows = self.before.rows = Rows(connection, view.state, Decompressor())
        self.analyzer = view.analyzer
        self.state = view.state._replace(revision=view.state.revision + 1)
        self.settings = view.settings
        self.ledger = self.before.ledger
        self._changes = connection.total_changes
        self.is_trial = False
        """Whether the write is rolled back at its end, as a dry run is."""

    def update_settings(self, **changes: Any) -> None:
        """Change these fields of `Settings`. Stored documents keep the terms that they have."""
        analysis = self.settings.analysis
        changes = {n: new for n, new in changes.items() if getattr(self.settings, n) != new}
        self.settings = replace(self.settings, **changes)
        database.put_settings(self._connection, changes)
        if self.settings.analysis != analysis:
            self.analyzer = self.settings.analyzer()

    def put_entry(self, kind: str, name: str, value: Any) -> None:
        self._connection.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3) "
            "ON CONFLICT (kind, name) DO UPDATE SET value = ?3",
            (kind, name, as_json(value)),
        )

    def remove_entries(self, kind: str, name: str | None = None) -> int:
        """Remove one entry, or with no name all of the kind."""
        return self._connection.execute(
            "DELETE FROM entries WHERE kind = ? AND name = ifnull(?, name)", (kind, name)
        ).rowcount

    def restamp(self, records: Mapping[str, FileRecord]) -> None:
        """Store the new stamps of files whose bytes are as they were. That is no new revision."""
        before = self._connection.total_changes
        self.ledger.put_files(records)
        self._changes += self._connection.total_changes - before

    def move(self, origins: Mapping[int, str]) -> None:
        """Give the documents at these rows other origins."""
        numbers = {origin: self._origin_id(origin) for origin in dict.fromkeys(origins.values())}
        self._connection.executemany(
            "UPDATE documents SET origin = ? WHERE row = ?",
            [(numbers[origin], row) for row, origin in origins.items()],
        )

    def add(self, arrivals: Sequence[Arrival]) -> None:
        self.remove(np.array([a.replaces for a in arrivals if a.replaces], np.int64))
        rows, given = self._new_rows(len(arrivals)), [arrival.document for arrival in arrivals]
        self.state = self.state._replace(documents=self.state.documents + len(rows))
        origin_ids = {origin: self._origin_id(origin) for origin in {a.origin: 0 for a in arrivals}}
        self._segments.flush_if_full()
        prose, now = self._compressor.columns(given), self.state.time
        listed = [
            (row, a.document.id, now, a.digest, origin_ids[a.origin])
            for row, a in zip(rows, arrivals, strict=True)
        ]
        shown = [annotated(d, a or {}) if a or d.derived else d for d, _, _, a, _ in arrivals]
        side_by_side(
            partial(self._insert, "documents", "?, ?, ?, NULL, ?, ?", listed),
            partial(self._segments.add, rows, shown),
            len(rows) == CHUNK,
        )
        json = map(_json_columns, arrivals)
        contents = [(r, *p, *j) for r, p, j in zip(rows, prose, json, strict=True)]
        self._insert("contents", "?, ?, ?" + ", nullif(?, 0)" * 5, contents)

    def annotate(self, values: Mapping[int, Any], field: str | None = None) -> None:
        """Lay labels, or a field's values, over the documents at these rows. None takes one off."""
        for old in chunks(np.fromiter(values, np.int64), 500):
            rows = self._new_rows(len(old))
            earlier = self._rows.annotations(old)
            for row, new, given in zip(old.tolist(), rows, earlier, strict=True):
                given = _with_value(given, field, values[row])
                self._connection.execute(
                    "UPDATE contents SET (row, annotations) = (?, ?) WHERE row = ?",
                    (new, as_json(given) if given else None, row),
                )
                self._connection.execute(
                    "UPDATE documents SET (row, changed) = (?, ?) WHERE row = ?",
                    (new, self.state.time, row),
                )
            self._segments.remove(old.tolist(), self.state.revision)
            self._segments.flush_if_full()
            self._segments.add(rows, self._rows.documents(np.array(rows)))

    def remove(self, rows: np.ndarray) -> None:
        """Delete the documents at these rows. Rows that have none are passed over."""
        among = "WHERE row IN (SELECT value FROM json_each(?))", (number_list(rows),)
        found = self._connection.execute(f"SELECT row FROM documents {among[0]}", among[1])
        if not (held := [row for (row,) in found]):
            return
        self._new_rows(0)
        for table in "documents", "contents":
            self._connection.execute(f"DELETE FROM {table} {among[0]}", among[1])
        self._segments.remove(held, self.state.revision)
        self.state = self.state._replace(documents=self.state.documents - len(held), has_deleted=1)

    def replace_model(self, learned: TrainedModel) -> None:
        """Switch to this model, and encode the segments that do not have its vectors yet."""
        self.state = self.state._replace(model=self.state.revision, vectors=learned.identity)
        write_file(self._files / f"model-{self.state.model}", learned.pieces(), durable=True)
        files = self._files_for(learned)
        for one in self._view.segments:
            files.with_vectors(one, repair=files)

    def finish(self) -> None:
        """A write that has changed nothing makes no new revision."""
        is_same = self._connection.total_changes == self._changes
        if is_same and self.state.model == self._view.state.model:
            return
        if self.state.commit > self._view.state.commit:
            self._segments.finish()
            if self.state.commit % _COMMITS_BETWEEN_TIDYING == 0:
                database.forget_unused_origins(self._connection)
        database.put_state(self._connection, self.state)

    @cached_property
    def _segments(self) -> SegmentWriter:
        return SegmentWriter(self._files_for(self._view.learned), self._view.segments)

    def _files_for(self, learned: TrainedModel | None) -> SegmentFiles:
        return SegmentFiles(self._connection, self._files, self.analyzer, learned, self._progress)

    @cached_property
    def _compressor(self) -> Compressor:
        return Compressor(self._connection)

    def _new_rows(self, count: int) -> range:
        """Allot rows, and mark the write as one that changes documents."""
        state, before = self.state, self._view.state
        if state.commit == before.commit:
            # Watches tell new documents by time, so it must advance even if the clock does not.
            now = max(time.time(), before.time + 1e-6)
            state = state._replace(commit=before.commit + 1, time=now)
        self.state = state._replace(last_row=state.last_row + count)
        return range(state.last_row + 1, self.state.last_row + 1)

    def _insert(self, table: str, values: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == CHUNK:  # With OR FAIL, SQLite keeps no journal to undo it by.
            statement = f"INSERT OR FAIL INTO {table} VALUES " + ",".join([f"({values})"] * CHUNK)
            self._connection.execute(statement, list(chain.from_iterable(rows)))
        else:
            self._connection.executemany(f"INSERT INTO {table} VALUES ({values})", rows)

    def _origin_id(self, origin: str) -> int:
        self._connection.execute("INSERT OR IGNORE INTO origins (origin) VALUES (?)", (origin,))
        found = self._connection.execute("SELECT id FROM origins WHERE origin = ?", (origin,))
        return found.fetchone()[0]


def _with_value(annotations: Annotations, field: str | None, value: Any) -> Annotations:
    place = annotations if field is None else annotations.setdefault("fields", {})
    name = "labels" if field is None else field
    place[name] = value
    if value is None:
        del place[name]
    return annotations


def _json_columns(arrival: Arrival) -> list[str | int]:
    """The columns of `contents` that hold JSON. 0 stands for NULL, as it is quicker to bind."""
    d, annotations = arrival.document, arrival.annotations
    if annotations or d.derived:
        derived = {"derived": d.derived} if d.derived else {}
        annotations = without(annotations or {}, "derived") | derived
    values = d.labels, d.fields, d.parts, annotations, d.sections and _section_rows(d)
    return [orjson.dumps(v, option=orjson.OPT_SERIALIZE_NUMPY).decode() if v else 0 for v in values]


def _section_rows(document: Document) -> list[tuple[Any, ...]]:
    return list(map(tuple, document.sections))
