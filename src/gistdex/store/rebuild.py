"""Deriving everything again from what the user gave."""

import shutil
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from gistdex._util.arrays import chunks
from gistdex._util.files import is_draft
from gistdex._util.progress import Progress, notices
from gistdex.errors import DamagedError, StorageError
from gistdex.store import derived, permissions
from gistdex.store.check import altered_documents, forget_replaced_remains, record_losses, salvage
from gistdex.store.model import TrainedModel
from gistdex.store.segments import SegmentFiles, SegmentWriter
from gistdex.store.sqlite import clicks, database
from gistdex.store.sqlite.compression import Compressor, Decompressor
from gistdex.store.sqlite.database import Connection
from gistdex.store.sqlite.documents import Rows
from gistdex.store.store import Store
from gistdex.store.transaction import CHUNK


class Compaction(NamedTuple):
    lost_terms: frozenset[str] = frozenset()
    """The model's terms that only deleted documents had."""
    rebuilds: bool = True
    """Whether to derive everything again, or only to drop what lies unused in the files."""
    salvages: bool = False
    """Whether a damaged document is salvaged, and does not stop it."""


def compact(store: Store, compaction: Compaction, progress: Progress) -> None:
    """Leave no trace of what was deleted in any file."""
    if compaction.rebuilds:
        rebuild(store, progress, lost_terms=compaction.lost_terms, salvages=compaction.salvages)
    else:
        with store.locked() as connection:
            _vacuum(store, connection)
    with store.read() as snapshot:
        files = SegmentFiles(snapshot.connection, store.files, snapshot.analyzer, snapshot.learned)
        files.trim_embeddings(snapshot.view.segments)


def rebuild(
    store: Store,
    progress: Progress,
    changes: Mapping[str, Any] | None = None,
    *,
    lost_terms: Collection[str] = (),
    salvages: bool = False,
) -> bool:
    """Compress the texts afresh, and derive the segments and their vectors from them.

    It reads nothing that it derives, so it compacts, repairs and, with `changes` to the settings,
    moves to another analysis. All of it is one transaction. True means that the model could not be
    read, and is gone.
    """
    with store.locked() as connection:
        permissions.require_readable(store.folder)
        database.require_sound(connection, store.folder)
        record_losses(connection, store.files)
        connection.execute("BEGIN IMMEDIATE")
        old = database.state(connection)
        _forget_fragments(connection)
        if salvages:
            salvage(connection)
        elif altered := next(altered_documents(connection), None):
            raise StorageError(
                f"{store.folder} was left as it is, since the document {altered[1]!r} is damaged: "
                "restore a backup, or run gistdex check --repair"
            )
        forget_replaced_remains(connection)
        database.put_settings(connection, changes or {})
        analyzer, revision = database.settings(connection).analyzer(), old.revision + 1
        learned = _readable_model(store, old.model)
        state = old._replace(revision=revision, model=revision if learned else 0, has_deleted=0)
        if learned:
            pieces = learned.pieces(lost_terms)
            derived.write_file(store.files / f"model-{revision}", pieces, durable=True)
        files = SegmentFiles(connection, store.files, analyzer, learned, progress)
        documents = _build_afresh(Rows(connection, state, Decompressor()), files)
        database.put_state(connection, state._replace(documents=documents))
        derived.record_commit(store.files, state.commit, state.last_row)
        store.commit(connection)
        shutil.rmtree(derived.cache_folder(store.folder), ignore_errors=True)
        _vacuum(store, connection)
    return bool(old.model and not learned)


def _vacuum(store: Store, connection: Connection) -> None:
    """SQLite keeps deleted values in its free pages, and in its log until that is emptied."""
    for draft in filter(is_draft, store.folder.iterdir()):
        draft.unlink(missing_ok=True)
    clicks.vacuum(store.folder)
    database.vacuum(connection)
    if not database.empty_log(connection):
        notices.warning(
            "a reader still holds an earlier state of %s, so what was deleted stays in its log: "
            "run gistdex compact again once it has finished",
            store.folder,
        )


def _readable_model(store: Store, generation: int) -> TrainedModel | None:
    if not generation:
        return None
    try:
        file, _ = derived.open_file(store.files / f"model-{generation}")
        file.verify()
    except (FileNotFoundError, DamagedError):
        notices.warning("the model is damaged, and has to be learned again")
        return None
    return TrainedModel(file)


def _build_afresh(rows: Rows, files: SegmentFiles) -> int:
    """Returns the number of documents."""
    connection, writer = files.connection, SegmentWriter(files, ())
    compressor, live, done = Compressor(connection, retrain=True), rows.live(), 0
    connection.execute("DELETE FROM removed")
    for part in chunks(live, CHUNK):
        stored = rows.stored(part)
        prose = compressor.columns([one.as_given() for one in stored])
        writer.flush_if_full()
        writer.add(part.tolist(), [one.document for one in stored])
        connection.executemany(
            "UPDATE contents SET (title, text) = (?, ?) WHERE row = ?",
            [(*columns, one.row) for columns, one in zip(prose, stored, strict=True)],
        )
        files.progress("Analysing", done := done + len(part), len(live))
    writer.finish()
    compressor.drop_other_dictionaries()
    return len(live)


def _forget_fragments(connection: Connection) -> None:
    """A document that has lost its contents goes. `record_losses` has noted it."""
    connection.execute("DELETE FROM documents WHERE row NOT IN (SELECT row FROM contents)")
    connection.execute("DELETE FROM contents WHERE row NOT IN (SELECT row FROM documents)")
    database.forget_unused_origins(connection)
