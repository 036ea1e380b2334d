"""An index's folder: opening it, and the protocol by which readers and writers share it.

A write is one SQLite transaction, and a reader sees the last that had committed when it began.
"""

import os
import sqlite3
import stat
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from gistdex._util.files import is_draft, may
from gistdex._util.progress import Progress, notices, silent
from gistdex.errors import DamagedError, StorageError
from gistdex.store import derived, locks, permissions
from gistdex.store.model import TrainedModel
from gistdex.store.permissions import storage_errors
from gistdex.store.segments import SegmentFiles, file_names
from gistdex.store.settings import Settings
from gistdex.store.snapshot import Snapshot, View
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import Connection, State
from gistdex.store.sqlite.pool import (
    ConnectionPool,
    close_pool,
    identity_of,
    is_passing,
    open_pool,
    replaced,
)

if TYPE_CHECKING:
    from gistdex.store.transaction import WriteTransaction

LOCK_WAIT_SECONDS = 30.0
_MIGRATION_WAIT_SECONDS = 600.0
_LOG_RECOVERY_SECONDS = _REPAIR_WAIT_SECONDS = 2.0

Repair = Literal["on disk", "in memory"] | None
"""Where segments that cannot be read are rebuilt. With None, they raise an error."""


class Store:
    """One SQLite file with its derived files. It is safe to share between threads."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        database.require_recent_sqlite()
        if not exists(folder):
            raise StorageError(f"{folder} is not a gistdex index: {_way_to_an_index(folder)}")
        self.path = folder.absolute()
        """The folder as it was named, which may be a link that leads to another index later."""
        self.folder = folder.resolve()
        self.files = self.folder / derived.FOLDER
        self._file_name = str(self.path / database.FILE_NAME)
        self._resources = ExitStack()
        self._close = weakref.finalize(self, self._resources.close)
        self._close.atexit = False  # A later exit handler may still write.
        self.opened_read_only = read_only
        self._view: View | None = None
        self._view_lock = threading.Lock()
        self._original: tuple[ConnectionPool, Any] | None = None
        """The real file and the state that was copied, if this store reads a migrated copy."""
        try:
            self._pool = self._open_pool(self.folder)
            self._identity = self._pool.identity
            self.read_only = read_only or not self._pool.writable
            self._migrate()
        except BaseException:
            self.close()
            raise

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
                    derived.sweep(folder / derived.FOLDER, ())
                    derived.record_commit(folder / derived.FOLDER, 0, 0)
                    database.create(folder)
        return cls(folder)

    def close(self) -> None:
        self._view = None
        self._close()

    @property
    def is_replaced(self) -> bool:
        """Whether the path has ceased to lead to the index that is open."""
        if identity_of(self._file_name) != self._identity:
            return True
        return bool(self._original and _raw_state(self._original[0]) != self._original[1])

    def version(self) -> str:
        """A token that differs after every write, and for every other index."""
        with self.connection() as connection:
            state = database.state(connection)
        return f"{self._identity[1]:x}-{state.revision:x}-{int(state.time * 1e6):x}"

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """A connection from the pool. A transaction that is left open is rolled back."""
        connection = self._take()
        try:
            yield connection
        except sqlite3.Error as error:
            raise permissions.storage_error(self.folder, error) from error
        finally:
            self._pool.give_back(connection)

    @contextmanager
    def sole_connection(self) -> Iterator[Connection]:
        """The write lock, and a connection that has the file to itself if no one else reads it."""
        with self._write_lock(LOCK_WAIT_SECONDS), self._pool.sole_connection() as connection:
            yield connection

    def settings(self) -> Settings:
        """The settings, read without a snapshot, so that a damaged index opens to be repaired."""
        with self.connection() as connection:
            return database.settings(connection)

    def read(self) -> "_Reading":
        """``with store.read() as snapshot``."""
        return _Reading(self)

    @contextmanager
    def write(self, progress: Progress = silent) -> Iterator["WriteTransaction"]:
        """The batch is durable when the block ends. If the block raises, nothing of it is kept."""
        from gistdex.store.transaction import WriteTransaction

        with self.locked() as connection:
            if not may(self.files, os.W_OK | os.X_OK) and self.files.exists():
                raise permissions.cannot_write(self.files)
            view = self._begin_reading(connection, is_locked=True)
            connection.rollback()
            connection.execute("BEGIN IMMEDIATE")
            yield (batch := WriteTransaction(connection, view, self.files, progress))
            if batch.is_trial:
                connection.rollback()
                return
            self.require_writable()
            batch.finish()
            self.commit(connection)
            if batch.state.commit > view.state.commit:
                with suppress(OSError):  # The commit stands without it.
                    derived.record_commit(self.files, batch.state.commit, batch.state.last_row)

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """Hold the write lock. If the block succeeds, no stray file is left."""
        with self._write_lock(LOCK_WAIT_SECONDS), self.connection() as connection:
            yield connection
            self.require_writable()
            derived.sweep(self.files, file_names(connection, database.state(connection)))
            derived.sweep_earlier_formats(self.folder)  # A migration may have been killed.

    def commit(self, connection: Connection) -> None:
        """Raises unless whoever opens the path will find what was committed."""
        self.require_writable()
        if (check := locks.commit_guard.get()) is not None:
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
        """Open the files now, so that a swap of the folder cannot come first. Damage can wait."""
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

    def _open_pool(self, folder: Path) -> ConnectionPool:
        with storage_errors(folder):
            pool = open_pool(folder / database.FILE_NAME)
        self._resources.callback(close_pool, pool)
        pool.may_checkpoint |= not self.opened_read_only
        return pool

    def _take(self) -> Connection:
        if not self._close.alive:
            raise StorageError(f"the index {self.folder} is closed: open it again")
        return self._pool.take()

    # Earlier formats

    def _migrate(self) -> None:
        with self.connection() as connection:
            if database.format_of(connection, self.folder) == database.FORMAT:
                return
        from gistdex.store.migrate import migrate

        if self.read_only:
            self._use_a_copy()
        lock = nullcontext() if self.read_only else self._write_lock(_MIGRATION_WAIT_SECONDS)
        with lock, self.connection() as connection:
            migrate(connection, self.folder, self.files, is_copy=self.read_only)

    def _use_a_copy(self) -> None:
        from tempfile import TemporaryDirectory

        notices.warning(
            "%s has an earlier format and is read-only, so each opening upgrades a copy: "
            "open it once with the right to write",
            self.folder,
        )
        copy = Path(self._resources.enter_context(TemporaryDirectory(prefix="gistdex-")))
        self._original = self._pool, _raw_state(self._pool)
        with self.connection() as connection, storage_errors(copy):
            database.copy(connection, copy / database.FILE_NAME)
        self._pool, self.files = self._open_pool(copy), copy / derived.FOLDER

    # Reading

    def _begin_reading(self, connection: Connection, is_locked: bool = False) -> View:
        """Start a transaction, and return the view that agrees with it."""
        state, view = self._begin(connection), self._view
        if view and view.state == state and derived.are_untouched(view.mappings):
            return view
        while not is_locked:
            with suppress(FileNotFoundError, DamagedError):
                return self._new_view(connection, state)
            # A writer may have overtaken us, and swept files away or recorded a later commit.
            if state == (state := self._begin(connection)):
                break
        with ExitStack() as stack:
            if not (is_locked or self.read_only):
                with suppress(StorageError):
                    stack.enter_context(self._write_lock(_REPAIR_WAIT_SECONDS))
                    state, is_locked = self._begin(connection), True
            try:
                if is_locked:
                    with suppress(PermissionError):
                        return self._new_view(connection, state, "on disk")
                return self._new_view(connection, state, "in memory")
            except FileNotFoundError as error:
                raise DamagedError.of(error.filename) from error

    def _begin(self, connection: Connection) -> State:
        deadline = None
        while True:
            try:
                if connection.in_transaction:
                    connection.rollback()
                connection.execute("BEGIN")
                return database.state(connection)
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + _LOG_RECOVERY_SECONDS
                if not is_passing(error) or time.monotonic() > deadline:
                    raise
                time.sleep(locks.POLL_SECONDS)

    def _new_view(self, connection: Connection, state: State, repair: Repair = None) -> View:
        with self._view_lock:
            last = self._view if self._view and derived.are_untouched(self._view.mappings) else None
            if last and last.state == state:
                return last
            try:
                self._require_in_place()
                self._view = view = self._load_view(connection, state, last, repair)
            except OSError as error:
                is_refused_repair = isinstance(error, PermissionError) and repair == "on disk"
                if is_refused_repair or isinstance(error, FileNotFoundError):
                    raise
                raise permissions.storage_error(self.folder, error) from error
            finally:
                self._require_in_place()
            return view

    def _require_in_place(self) -> None:
        """Files are opened by name, and another index can have the same names."""
        if self._pool.is_replaced:
            raise replaced(self.path)

    def _load_view(
        self, connection: Connection, state: State, last: View | None, repair: Repair
    ) -> View:
        if (derived.last_commit(self.files) or derived.LastCommit()).commit > state.commit:
            raise DamagedError(
                f"{self.folder} is damaged (it has lost its latest writes): "
                "run gistdex check --repair"
            )
        settings = database.settings(connection)
        is_same = last and last.settings.analysis == settings.analysis
        analyzer = last.analyzer if last and is_same else settings.analyzer()
        if last and last.state.model != state.model:
            last = None
        learned, mappings = (last.learned, last.model_mappings) if last else (None, [])
        if state.model and not learned:
            file, mappings = derived.open_file(self.files / f"model-{state.model}")
            learned = TrainedModel(file)
        files = SegmentFiles(connection, self.files, analyzer, learned)
        repairing = {"on disk": files, "in memory": replace(files, folder=None), None: None}[repair]
        if last and is_same and last.state.revision < state.revision:
            segments = files.open_all(last.segments, last.state.revision, repairing)
        else:
            segments = files.open_all((), 0, repairing)
        return View(
            self.folder, self.read_only, state, settings, analyzer, learned, segments, mappings
        )


class _Reading:
    """Every search makes one, and a class is several times quicker than `contextmanager`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._connection: Connection | None = None

    def __enter__(self) -> Snapshot:
        self._connection = connection = self._store._take()
        try:
            return Snapshot(connection, self._store._begin_reading(connection))
        except BaseException as error:
            self.__exit__(None, error, None)
            raise

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        connection, self._connection = self._connection, None
        if connection:
            self._store._pool.give_back(connection)
        if isinstance(error, sqlite3.Error):
            raise permissions.storage_error(self._store.folder, error) from error


def _raw_state(pool: ConnectionPool) -> Any:
    """The row of the table `state`, in whichever format the file has."""
    connection = pool.take()
    try:
        return connection.execute("SELECT * FROM state").fetchone()
    finally:
        pool.give_back(connection)


def exists(folder: Path) -> bool:
    try:
        return stat.S_ISREG((folder / database.FILE_NAME).stat().st_mode)
    except PermissionError:
        raise permissions.cannot_read(folder) from None
    except (OSError, ValueError):
        return False


def _way_to_an_index(path: Path) -> str:
    if os.path.isfile(path):  # noqa: PTH113 - it never raises
        return "it is a file, so search its folder, or index it with gistdex index NAME.gdx FILE"
    return "check the path, or make one with gistdex index"


def _is_ours(path: Path) -> bool:
    return (
        path.name == locks.FILE_NAME
        or path.name.startswith(database.FILE_NAME)
        or is_draft(path)
        or path.name == derived.FOLDER
    )
