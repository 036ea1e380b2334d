"""An index's folder: opening it, and the protocol by which readers and writers share it.

A write is one SQLite transaction, and a reader sees the last that had committed when it began.
"""

import os
import sqlite3
import stat
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import TYPE_CHECKING, Self

from gistdex.errors import StorageError
from gistdex.files import is_draft, may
from gistdex.store import generations, locks, permissions, tantivy_files, witness
from gistdex.store.permissions import storage_errors
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot, View
from gistdex.store.sqlite import database, schema
from gistdex.store.sqlite.database import Connection, State
from gistdex.store.sqlite.decoder import Decoder
from gistdex.store.sqlite.pool import close_pool, identity_of, is_passing, open_pool, replaced
from gistdex.store.vectors.model_files import load_model

if TYPE_CHECKING:
    from gistdex.store.transaction import WriteTransaction

LOCK_WAIT_SECONDS = 30.0
_LOG_RECOVERY_SECONDS = 2.0

commit_guard: ContextVar[Callable[[], None] | None] = ContextVar("commit_guard", default=None)
"""Called under the write lock just before each commit, which it can stop by raising."""


class Store:
    """Safe to share between threads."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        database.require_recent_sqlite()
        if not exists(folder):
            raise StorageError(
                f"{folder} is not a gistdex index: check the path, or make one with gistdex index"
            )
        self.path = folder.absolute()
        """As it was named. It may be a link, and lead to another index later."""
        self.folder = folder.resolve()
        self._file_name = str(self.path / database.FILE_NAME)
        with storage_errors(self.folder):
            self._pool = open_pool(self.folder / database.FILE_NAME)
        self._pool.may_checkpoint |= not read_only
        self._close_pool = weakref.finalize(self, close_pool, self._pool)
        self._close_pool.atexit = False  # A later exit handler may still write.
        self.opened_read_only = read_only
        self.read_only = read_only or not self._pool.writable
        self._view: View | None = None
        self._view_lock = threading.Lock()
        try:
            with self.connection() as connection:
                schema.check_format(connection, self._pool.path)
        except BaseException:
            self.close()
            raise
        if not self.read_only:
            tantivy_files.share_manifests(self._pool.path)

    @classmethod
    def create(cls, folder: Path) -> Self:
        """Opens the index if another process has just made it."""
        with storage_errors(folder):
            if folder.exists() and not (folder.is_dir() and all(map(_is_ours, folder.iterdir()))):
                raise StorageError(
                    f"{folder} exists and is not a gistdex index: name a new or empty folder"
                )
            folder.mkdir(parents=True, exist_ok=True)
            with locks.write_lock(folder, LOCK_WAIT_SECONDS):
                if not exists(folder):
                    generations.sweep(folder, None)
                    witness.record_commit(generations.keywords_folder(folder, 1), 0, 0)
                    database.create(folder)
        return cls(folder)

    def close(self) -> None:
        self._view = None
        self._close_pool()

    @property
    def is_replaced(self) -> bool:
        """Whether the path has ceased to lead to the index that is open."""
        return identity_of(self._file_name) != self._pool.identity

    def version(self) -> str:
        """It differs after every write, and for every other index."""
        with self.connection() as connection:
            state = database.state(connection)
            made = database.totals(connection, state.last_commit).time
        return f"{self._pool.identity[1]:x}-{state.revision:x}-{int(made * 1e6):x}"

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """One from the pool. A transaction that is left open is rolled back."""
        if not self._close_pool.alive:
            raise StorageError(f"the index {self.folder} is closed: open it again")
        try:
            with self._pool.connection() as connection:
                yield connection
        except sqlite3.Error as error:
            raise permissions.storage_error(self.folder, error) from error
        except BaseException as error:
            # tantivy panics on some damaged files. That is no Exception, and cannot be imported.
            if type(error).__name__ == "PanicException":
                raise self._unreadable(error) from error
            raise

    @contextmanager
    def sole_connection(self) -> Iterator[Connection]:
        """The write lock, and a connection that has the file to itself if no one else reads it."""
        with self._write_lock(LOCK_WAIT_SECONDS), self._pool.sole_connection() as connection:
            yield connection

    def settings(self) -> Settings:
        """No snapshot is taken, so a damaged index opens to be repaired."""
        with self.connection() as connection:
            return database.settings(connection)

    @contextmanager
    def read(self) -> Iterator[Snapshot]:
        with self.connection() as connection:
            yield Snapshot(connection, self._begin_reading(connection))

    @contextmanager
    def write(self) -> Iterator["WriteTransaction"]:
        """The batch is durable when the block ends. If the block raises, nothing of it is kept."""
        from gistdex.store.transaction import WriteTransaction

        with self.locked() as connection:
            view = self._begin_reading(connection)
            connection.rollback()
            keywords = generations.keywords_folder(self.folder, view.state.keywords)
            if not may(keywords, os.W_OK | os.X_OK) and keywords.exists():
                raise permissions.cannot_write(keywords)
            generations.sweep(self.folder, view.state)
            connection.execute("BEGIN IMMEDIATE")
            batch, process = WriteTransaction(connection, view), os.getpid()
            try:
                yield batch
                if batch.is_trial:
                    connection.rollback()
                    return
                self.require_writable()
                batch.finish()
                self.commit(connection)
                if batch.totals.commit > view.totals.commit:
                    with suppress(OSError):  # The commit stands without it.
                        witness.record_commit(keywords, batch.totals.commit, batch.totals.last_row)
                batch.post_new_codes()
            finally:
                if os.getpid() == process:
                    batch.close()

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Hold the write lock. If the block succeeds, no stray generation is left."""
        with self._write_lock(LOCK_WAIT_SECONDS), self.connection() as connection:
            yield connection
            self.require_writable()
            generations.sweep(self.folder, database.state(connection))

    def commit(self, connection: Connection) -> None:
        """Raises unless whoever opens the path will find what was committed."""
        self.require_writable()
        if (check := commit_guard.get()) is not None:
            check()
        connection.commit()
        self.require_writable()

    def require_writable(self) -> None:
        if self.opened_read_only:
            raise StorageError(f"{self.folder} is open read-only: open it without that to write")
        if self.is_replaced:
            raise replaced(self.path)
        if self.read_only:
            forbidden = permissions.forbidden(self.folder, os.W_OK)
            raise permissions.cannot_write(forbidden or self.folder)
        self._pool.require_intact()

    def preload(self) -> None:
        """Open the model now, so that a swap of the folder cannot come first. Damage can wait."""
        with suppress(StorageError), self.read():
            pass

    @contextmanager
    def _write_lock(self, seconds: float) -> Iterator[None]:
        self.require_writable()
        with storage_errors(self.folder), locks.write_lock(self.folder, seconds):
            self.require_writable()
            with self._pool.writing():
                try:
                    yield
                except OSError:
                    self.require_writable()  # A file may be missing because the folder has moved.
                    raise

    def _begin_reading(self, connection: Connection) -> View:
        """Start a transaction, and return the view that agrees with it."""
        failed: State | None = None
        while True:
            state = self._begin(connection)
            view = self._view
            if view and view.state == state:
                return view
            try:
                with self._view_lock:
                    self._require_in_place()
                    view = self._load_view(connection, state)
                    self._require_in_place()
                    self._view = view
                return view
            except (OSError, ValueError) as error:
                # A writer can overtake us, and commit or sweep. Then the state has moved on.
                if failed == (failed := state):
                    raise self._unreadable(error) from error

    def _begin(self, connection: Connection) -> State:
        deadline = time.monotonic() + _LOG_RECOVERY_SECONDS
        while True:
            try:
                connection.rollback()
                connection.execute("BEGIN")
                return database.state(connection)
            except sqlite3.OperationalError as error:
                if not is_passing(error) or time.monotonic() > deadline:
                    raise
                time.sleep(locks.POLL_SECONDS)

    def _require_in_place(self) -> None:
        """Generations are opened by name, and another index has the same names."""
        if self._pool.is_replaced:
            raise replaced(self.path)

    def _unreadable(self, error: BaseException) -> StorageError:
        if forbidden := permissions.forbidden(self.folder, os.R_OK):
            return permissions.cannot_read(forbidden)
        return StorageError(f"{self.folder} is damaged ({error}): run gistdex check --repair")

    def _load_view(self, connection: Connection, state: State) -> View:
        last = self._view
        if last and last.state == state:
            return last
        keywords = generations.keywords_folder(self.folder, state.keywords)
        if not keywords.exists():
            raise ValueError(f"{keywords.name} is missing")
        if witness.witnessed(keywords).commit > state.last_commit:
            raise ValueError("the keyword index is ahead of the documents")

        settings = database.settings(connection)
        if last and last.settings.analysis == settings.analysis:
            analyzer = last.analyzer
            decoder = last.decoder if last.state.keywords == state.keywords else None
        else:
            analyzer, decoder = settings.analyzer(), None
        view = View(
            self.folder,
            self.read_only,
            state,
            database.totals(connection, state.last_commit),
            settings,
            analyzer,
            decoder or Decoder(analyzer.version),
            learned=None,
        )
        if last and last.state.model == state.model:
            view.learned = last.learned
            if last.state.keywords == state.keywords and last.totals.commit <= view.totals.commit:
                view.earlier = last.earlier | last.carried
        elif state.model:
            view.learned = load_model(generations.model_folder(self.folder, state.model))
        return view


def exists(folder: Path) -> bool:
    try:
        return stat.S_ISREG((folder / database.FILE_NAME).stat().st_mode)
    except PermissionError:
        raise permissions.cannot_read(folder) from None
    except (OSError, ValueError):
        return False


def _is_ours(path: Path) -> bool:
    return (
        path.name == locks.FILE_NAME
        or path.name.startswith(database.FILE_NAME)
        or is_draft(path)
        or generations.is_generation(path)
    )
