"""One write: all of it becomes visible, or none."""

import hashlib
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson

from gistdex.arrays import chunks
from gistdex.document import Document
from gistdex.store import generations
from gistdex.store.annotations import Annotations, annotated
from gistdex.store.building import Analysed
from gistdex.store.model import TrainedModel
from gistdex.store.row_writer import RowWriter
from gistdex.store.snapshot import Snapshot, View
from gistdex.store.sqlite import database, schema
from gistdex.store.sqlite.database import Connection, as_json, number_list
from gistdex.store.sqlite.documents import Rows
from gistdex.store.sqlite.ledger import FileRecord
from gistdex.store.sqlite.token_store import Analyses
from gistdex.store.vectors.code_store import write_block
from gistdex.store.vectors.model_files import save_model
from gistdex.store.vectors.sparse_index import post_codes
from gistdex.text.definitions import defined_in
from gistdex.text.fields import LABELS


class Arrival(NamedTuple):
    """A document to store, as its source gives it."""

    document: Document
    digest: bytes
    origin: str
    annotations: Annotations | None = None
    replaces: int | None = None
    """The row that it takes the place of."""


class Prepared(NamedTuple):
    """Arrivals that are being analysed."""

    arrivals: Sequence[Arrival]
    shown: list[Document]
    """With their annotations laid over them."""
    analysed: Callable[[], Analysed]


def digest_of(document: Document) -> bytes:
    """Equal for equal content, whatever the order of the fields."""
    content: list[Any] = [document.title, document.text, document.labels, document.fields]
    if document.sections:
        content.append(_section_rows(document))
    return hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).digest()[:16]


class WriteTransaction:
    def __init__(self, connection: Connection, view: View) -> None:
        self._is_migrated = schema.migrate(connection)
        self._connection = connection
        self._view = view
        self._decoder = view.decoder.for_writer()
        self.before = Snapshot(connection, view)
        """The documents as they were when the batch began."""
        self.before.rows = Rows(connection, view.totals, self._decoder)
        self.analyzer = view.analyzer
        self.state = view.state._replace(revision=view.state.revision + 1)
        self.totals = view.totals
        self.settings = view.settings
        self.ledger = self.before.ledger
        self._changes = connection.total_changes
        self.is_trial = False
        """If it is set, the write is rolled back at its end."""

    def update_settings(self, **changes: Any) -> None:
        """Each keyword is a field of `Settings`. Stored documents keep the terms that they have."""
        analysis = self.settings.analysis
        changes = {
            name: new for name, new in changes.items() if getattr(self.settings, name) != new
        }
        self.settings = replace(self.settings, **changes)
        database.put_settings(self._connection, changes)
        if self.settings.analysis != analysis:
            self.analyzer = self.settings.analyzer()
            self._decoder = replace(self._decoder, analysis_version=self.analyzer.version)

    def put_entry(self, kind: str, name: str, value: Any) -> None:
        self._connection.execute(
            "INSERT INTO entries VALUES (?1, ?2, ?3) "
            "ON CONFLICT (kind, name) DO UPDATE SET value = ?3",
            (kind, name, as_json(value)),
        )

    def remove_entries(self, kind: str, name: str | None = None) -> int:
        """One entry, or with no name all of the kind."""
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

    def prepare(self, arrivals: Sequence[Arrival]) -> Prepared:
        """Start to analyse them. `add` must get the results in this order."""
        shown = [
            annotated(a.document, a.annotations) if a.annotations else a.document for a in arrivals
        ]
        return Prepared(arrivals, shown, self._writer.start_analysing(shown))

    def add(self, prepared: Prepared) -> None:
        arrivals, shown, analysed = prepared
        annotations = [arrival.annotations for arrival in arrivals]
        self._open_commit()
        first, commit = self.totals.last_row + 1, self.totals.commit
        rows = range(first, first + len(arrivals))
        given = [arrival.document for arrival in arrivals]
        columns, analyses = self._writer.analyse(np.array(rows), shown, found := analysed())
        origin_ids = {origin: self._origin_id(origin) for origin in {a.origin: 0 for a in arrivals}}
        self._connection.executemany(
            "INSERT INTO documents VALUES (?1, ?2, ?3, NULL, ?3, ?4, ?5, ?6, ?7, ?8)",
            [
                (row, document.id, commit, digest, origin_ids[origin], *own)
                for row, (document, digest, origin, _, _), own in zip(
                    rows, arrivals, columns, strict=True
                )
            ],
        )
        self._connection.executemany(
            "INSERT INTO contents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                (
                    row,
                    *prose,
                    *map(_json_or_null, (d.labels, d.fields, d.parts, a, _section_rows(d))),
                )
                for row, d, prose, a in zip(
                    rows, given, self._writer.compressor.columns(given), annotations, strict=True
                )
            ],
        )
        self._writer.acronyms.count(found.acronyms, +1)
        self._admit(analyses)
        self.remove(np.array([a.replaces for a in arrivals if a.replaces], np.int64))

    def annotate(self, values: Mapping[int, Any], field: str | None = None) -> None:
        """Lay labels, or a field's values, over the documents at these rows. None takes one off."""
        for rows in chunks(np.fromiter(values, np.int64)):
            self._open_commit()
            first = self.totals.last_row + 1
            copies = np.arange(first, first + len(rows))
            for new, old in enumerate(rows.tolist(), first):
                self._copy_row(old, new, field, values[old])
            if self.analyzer.fields.weight(field or LABELS):
                analyses = self._writer.analyse_again(copies, self._rows.documents(copies))
            else:
                analyses = self._rows.analyses(copies)
            self._admit(analyses)
            self._retire(rows)

    def remove(self, rows: np.ndarray) -> None:
        """`rows` are live and distinct."""
        for part in chunks(rows):
            self._writer.acronyms.count(defined_in(self._rows.documents(part)), -1)
            self._retire(part)

    def replace_model(
        self, learned: TrainedModel, blocks: Iterable[tuple[np.ndarray, np.ndarray]]
    ) -> None:
        """`blocks` are the keys and codes of every live passage, in the order of the keys."""
        self.state = self.state._replace(model=self.state.revision)
        save_model(learned, folder := generations.model_folder(self._view.folder, self.state.model))
        self._connection.execute("DELETE FROM code_blocks")
        for keys, codes in blocks:
            write_block(self._connection, keys, codes)
        post_codes(self._connection, folder, learned.codec)

    def post_new_codes(self) -> None:
        """Once SQLite has committed, since postings cannot be rolled back."""
        if self._view.learned and self.state.model == self._view.state.model:
            folder = generations.model_folder(self._view.folder, self.state.model)
            post_codes(self._connection, folder, self._view.learned.codec)

    def finish(self) -> None:
        """A write that has changed nothing makes no new revision."""
        is_same = self._connection.total_changes == self._changes and not self._is_migrated
        if is_same and self.state.model == self._view.state.model:
            return
        if self.totals.commit > self.before.totals.commit:
            self._writer.finish()
            # Watches tell new documents by time, so it must advance even if the clock does not.
            totals = self.totals._replace(time=max(time.time(), self.totals.time + 1e-6))
            self._connection.execute("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", totals)
        database.put_state(self._connection, self.state._replace(last_commit=self.totals.commit))

    def close(self) -> None:
        """Drops whatever is not committed."""
        if "_writer" in vars(self):
            self._writer.close()

    @cached_property
    def _writer(self) -> RowWriter:
        return RowWriter(self._connection, self.analyzer, self._decoder)

    @property
    def _rows(self) -> Rows:
        return Rows(self._connection, self.totals, self._decoder)

    def _open_commit(self) -> None:
        self.totals = self.totals._replace(commit=self.before.totals.commit + 1)

    def _admit(self, analyses: Analyses) -> None:
        """Count and encode rows that have just been inserted."""
        self.totals = self.totals._replace(last_row=int(analyses.rows[-1]))
        self._count(analyses, +1)
        if self._view.learned:
            self._writer.lexicon.store_terms()
            known, codes = self._view.learned.encode(
                self._rows.corpus_of(analyses, in_context=True)
            )
            write_block(self._connection, analyses.passage_keys[known], codes)

    def _retire(self, rows: np.ndarray) -> None:
        self._open_commit()
        self._connection.execute(
            "UPDATE documents SET removed = ? WHERE row IN (SELECT value FROM json_each(?))",
            (self.totals.commit, number_list(rows)),
        )
        self._count(self._rows.analyses(rows), -1)

    def _count(self, analyses: Analyses, sign: int) -> None:
        self._writer.lexicon.count(analyses, sign)
        self.totals = self.totals._replace(
            documents=self.totals.documents + sign * len(analyses),
            passages=self.totals.passages + sign * int(analyses.passage_counts.sum()),
            tokens=self.totals.tokens + sign * analyses.token_count,
        )

    def _origin_id(self, origin: str) -> int:
        self._connection.execute("INSERT OR IGNORE INTO origins (origin) VALUES (?)", (origin,))
        found = self._connection.execute("SELECT id FROM origins WHERE origin = ?", (origin,))
        return found.fetchone()[0]

    def _copy_row(self, old: int, new: int, field: str | None, value: Any) -> None:
        found = self._connection.execute("SELECT annotations FROM contents WHERE row = ?", (old,))
        annotations = orjson.loads(found.fetchone()[0] or "{}")
        place = annotations if field is None else annotations.setdefault("fields", {})
        name = "labels" if field is None else field
        place[name] = value
        if value is None:
            del place[name]
        self._connection.execute(
            "INSERT INTO contents SELECT ?, title, text, labels, fields, parts, ?, sections "
            "FROM contents WHERE row = ?",
            (new, _json_or_null(annotations), old),
        )
        self._connection.execute(
            "INSERT INTO documents SELECT ?, id, ?, NULL, arrived, digest, origin, title_length, "
            "tokens, passages FROM documents WHERE row = ?",
            (new, self.totals.commit, old),
        )


def _section_rows(document: Document) -> list[tuple[Any, ...]]:
    return list(map(tuple, document.sections))


def _json_or_null(value: Any) -> str | None:
    return as_json(value) if value else None
