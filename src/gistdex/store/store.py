"""An index's folder: opening it, and the protocol by which readers and writers share it.

A write commits SQLite and then tantivy. A reader sees SQLite as of the commit that tantivy has, so
the two always agree. If a writer dies between them, the next one brings tantivy up to date.
"""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from gistdex.arrays import chunks
from gistdex.errors import GistdexError, LockedError, StorageError
from gistdex.files import is_draft
from gistdex.progress import Progress, silent
from gistdex.store import generations
from gistdex.store.inverted.index import KeywordIndex
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot, View
from gistdex.store.sqlite import database, schema
from gistdex.store.sqlite.database import Connection, State
from gistdex.store.sqlite.documents import Rows
from gistdex.store.transaction import WriteTransaction
from gistdex.store.vectors.model_files import load_model
from gistdex.text.analyzer import Analyzer

LOCK_WAIT_SECONDS = 30.0
_LOCK_NAME = "write.lock"


class Store:
    """Safe to share between threads."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        if not exists(folder):
            raise StorageError(
                f"{folder} is not a gistdex index: check the path, or make one with gistdex index"
            )
        self.folder = folder.resolve()
        self.read_only = read_only
        self._idle: list[Connection] = []
        self._closed = False
        self._view: View | None = None
        self._view_lock = threading.Lock()
        with self.connection() as connection:
            schema.check_format(connection, self.folder / database.FILE_NAME)

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Opens the index if another process has just made it."""
        with storage_errors(folder):
            if folder.exists() and not (folder.is_dir() and all(map(_is_ours, folder.iterdir()))):
                raise StorageError(
                    f"{folder} exists and is not a gistdex index: name a new or empty folder"
                )
            folder.mkdir(parents=True, exist_ok=True)
            with write_lock(folder, LOCK_WAIT_SECONDS):
                if not exists(folder):
                    generations.sweep(folder, None)
                    KeywordIndex(generations.keywords_folder(folder, 1), create=True)
                    database.create(folder)
        return cls(folder)

    def close(self) -> None:
        self._closed, self._view = True, None
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """One from the pool. A transaction that is left open is rolled back."""
        if self._closed:
            raise StorageError(f"the index {self.folder} is closed: open it again")
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = database.connect(self.folder)
            try:
                yield connection
            finally:
                connection.rollback()
                self._idle.append(connection)
                if self._closed:
                    self.close()
        except sqlite3.Error as error:
            raise _storage_error(self.folder, error) from error

    def settings(self) -> Settings:
        """No snapshot is taken, so a damaged index can be opened to be repaired."""
        with self.connection() as connection:
            return database.settings(connection)

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self.connection() as connection:
            yield Snapshot(connection, self._begin_reading(connection))

    @contextmanager
    def write(self) -> Iterator[WriteTransaction]:
        """The batch is durable when the block ends. If the block raises, nothing of it is kept."""
        with self.locked() as connection:
            view = self._begin_reading(connection)
            if view.keywords.commit < view.state.last_commit:
                self._catch_up(connection, view)
                view = self._begin_reading(connection)
            connection.rollback()
            connection.execute("BEGIN IMMEDIATE")
            batch = WriteTransaction(connection, view)
            try:
                yield batch
                batch.finish()
                connection.commit()
                batch.post_new_codes()
                self._commit_keywords(batch)
            finally:
                if batch.keyword_writer:
                    with suppress(OSError):  # A merge that failed is tried again later.
                        batch.keyword_writer.close()

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Hold the write lock, with no stray generation before or after."""
        if self.read_only:
            raise StorageError(f"{self.folder} is open read-only: open it without that to write")
        with (
            storage_errors(self.folder),
            write_lock(self.folder, LOCK_WAIT_SECONDS),
            self.connection() as connection,
        ):
            generations.sweep(self.folder, database.state(connection))
            yield connection
            generations.sweep(self.folder, database.state(connection))

    def recover(self) -> None:
        """Finish the write of a writer that died, unless a live one holds the lock."""
        with suppress(StorageError), self.connection() as connection:
            view = self._begin_reading(connection)
            if view.keywords.commit < view.state.last_commit and not self.read_only:
                with storage_errors(self.folder), write_lock(self.folder, 0):
                    self._catch_up(connection, self._begin_reading(connection))

    def _commit_keywords(self, batch: WriteTransaction) -> None:
        if batch.keyword_writer:
            try:
                batch.keyword_writer.commit(batch.totals.commit)
            except OSError as error:
                raise StorageError(
                    f"{self.folder}: the batch is saved, but cannot be searched yet ({error}): "
                    "free some disk space, and open the index again"
                ) from error

    def _catch_up(self, connection: Connection, view: View) -> None:
        rows = Rows(connection, database.totals(connection, view.state.last_commit))
        index_keywords(view.keyword_index, rows, view.totals, view.state.last_commit)

    def _begin_reading(self, connection: Connection) -> View:
        """Start a transaction, and return the view that agrees with it."""
        failed: State | None = None
        while True:
            connection.rollback()
            connection.execute("BEGIN")
            state = database.state(connection)
            view = self._view
            if view and view.state == state and view.keywords.commit == state.last_commit:
                return view
            try:
                with self._view_lock:
                    view = self._view = self._load_view(connection, state)
                return view
            except (OSError, ValueError, KeyError, EOFError) as error:
                # A writer can overtake us, and commit or sweep. Then the state has moved on.
                if state == failed:
                    raise StorageError(
                        f"{self.folder} is damaged ({error}): run gistdex check --repair"
                    ) from error
                failed = state

    def _load_view(self, connection: Connection, state: State) -> View:
        last = self._view
        if last and last.state == state and last.keywords.commit == state.last_commit:
            return last
        if last and last.state.keywords == state.keywords:
            keyword_index = last.keyword_index
        else:
            keyword_index = KeywordIndex(generations.keywords_folder(self.folder, state.keywords))
        keywords = keyword_index.searcher()
        if keywords.commit > state.last_commit:
            raise ValueError("the keyword index is ahead of the documents")

        settings = database.settings(connection)
        language = settings.language or "english"
        same_language = last and last.analyzer.language == language
        view = View(
            self.folder,
            self.read_only,
            state,
            database.totals(connection, keywords.commit),
            settings,
            last.analyzer if last and same_language else Analyzer(language, settings.stop_words),
            keyword_index,
            keywords,
            learned=None,
        )
        if last and last.state.model == state.model:
            view.learned = last.learned
            if last.totals.commit <= view.totals.commit:
                view.earlier_code_store = last.code_store or last.earlier_code_store
        elif state.model:
            view.learned = load_model(generations.model_folder(self.folder, state.model))
        return view


def exists(folder: Path) -> bool:
    return (folder / database.FILE_NAME).is_file()


def index_keywords(
    index: KeywordIndex,
    rows: Rows,
    since: database.Totals,
    commit: int,
    progress: Progress = silent,
) -> None:
    """Bring a keyword index that holds the commit `since` up to the commit of `rows`."""
    with closing(index.writer()) as writer:
        for part in chunks(rows.removed(after=since.commit)):
            writer.remove(part)
        live, done = rows.live(after=since.last_row), 0
        for part in chunks(live):
            writer.add(rows.analyses(part), rows.labels_and_fields(part))
            progress("Indexing", done := done + len(part), len(live))
        writer.commit(commit)


def _is_ours(path: Path) -> bool:
    return (
        path.name == _LOCK_NAME
        or path.name.startswith(database.FILE_NAME)
        or is_draft(path)
        or generations.is_generation(path)
    )


@contextmanager
def write_lock(folder: Path, seconds: float) -> Iterator[None]:
    import filelock

    lock = filelock.FileLock(folder / _LOCK_NAME)
    try:
        lock.acquire(seconds, poll_interval=0.01)
    except filelock.Timeout:
        raise LockedError(
            f"{folder} stayed locked by another writer for {seconds:g} seconds: "
            "try again when it has finished"
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except GistdexError:
        raise
    except (OSError, sqlite3.Error) as error:
        raise _storage_error(folder, error) from error


def _storage_error(folder: Path, error: Exception) -> StorageError:
    return StorageError(
        f"{folder}: {error}: check the disk's free space and the folder's permissions, "
        "then run gistdex check"
    )
