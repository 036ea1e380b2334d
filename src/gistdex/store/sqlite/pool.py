"""A process's connections to one SQLite file, kept safe from what else the process does.

Copies. Reading the file by other means drops SQLite's locks, so `SharedLock` holds them again.

Forks. A connection must not cross a fork, so the idle ones are closed before it. A child never
touches one that was in use, since even closing it would undo its parent's write.

Swaps. SQLite finds its log by name, so nothing connects once another file has taken the name.

No right to write. Such a reader cannot make a log. While there is none it reads the file as
immutable, and keeps writers out for the length of each read. Once a writer has made one, it shares.
"""

import atexit
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from gistdex._util.files import may
from gistdex.errors import ReplacedError, StorageError
from gistdex.store import locks
from gistdex.store.locks import DATABASE_IN_USE, LOG_INDEX_IN_USE, NO_CHECKPOINTS, SharedLock
from gistdex.store.permissions import storage_errors
from gistdex.store.sqlite import database
from gistdex.store.sqlite.database import Connection

FileIdentity = tuple[int, int]

_CONNECT_SECONDS = 2.0
_MOST_IDLE = 8
_LOG_FLAG = slice(18, 19)  # In the file's header: 2 for a write-ahead log.


class _Access(NamedTuple):
    parameters: str
    """The parameters of the file's URI."""
    stamp: tuple[int, ...] = ()
    """The state of the files for which a connection that takes no locks is good."""


_READ_WRITE, _READ_ONLY = _Access("mode=rw"), _Access("mode=ro")


def identity_of(path: Path | str) -> FileIdentity | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - every search calls this, and a Path is slower
    except OSError:
        return None
    return status.st_dev, status.st_ino


class ConnectionPool:
    """Get one from `open_pool`, and hand it back to `close_pool`."""

    def __init__(self, path: Path, writable: bool) -> None:
        self.path, self.writable = path, writable
        self.users = 0
        self.may_checkpoint = False
        """False while all who have opened the file here have done so to read it only."""
        self.lock = threading.RLock()
        self._file = path.open("rb", buffering=0)  # While it is open, no file reuses its identity.
        status = os.fstat(self._file.fileno())
        self.identity = status.st_dev, status.st_ino
        self._size = status.st_size
        self._access = _READ_WRITE if writable else _READ_ONLY
        self._idle: list[Connection] = []
        self._lent: dict[Connection, tuple[_Access, ExitStack | None]] = {}
        """The connections in use, each with the locks that must be held meanwhile."""
        self._writers = 0
        self._guards: list[SharedLock] = []
        self._log: FileIdentity | None = None
        self._forked_in_use = self._forked_in_write = False
        self._read_guard: SharedLock | None = None

    @property
    def is_replaced(self) -> bool:
        return identity_of(self.path) != self.identity

    def take(self) -> Connection:
        """A connection, which must be given back."""
        with self.lock:
            size, self._size = self._size, self._file.seek(0, os.SEEK_END)
            while self._idle and self._size < size:
                self._idle.pop().close()  # Reading its map past the new end would kill the process.
            if self._idle and (self.writable or self._log) and not self._forked_in_use:
                connection = self._idle.pop()
                self._lent[connection] = self._access, None
                return connection
        with ExitStack() as stack, storage_errors(self.path.parent):
            return self._take_with_care(stack)

    def give_back(self, connection: Connection) -> None:
        """A transaction that is left open is rolled back."""
        if connection not in self._lent:  # As in a child that was forked meanwhile.
            return
        try:
            connection.rollback()
        finally:
            with self.lock:
                access, held = self._lent.pop(connection)
                if access == self._access and len(self._idle) < _MOST_IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()
                if self._read_guard and not self._lent:
                    self._read_guard.release()
                if held:
                    held.close()
                if not self.users:
                    self.close()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Marks a write, of which a forked child has to know."""
        self._writers += 1
        try:
            yield
        finally:
            self._writers -= 1

    def require_intact(self) -> None:
        """Raises unless what is committed now will be found by whoever opens the file."""
        if self._forked_in_write:
            raise StorageError(
                f"this process was forked during a write to {self.path.parent}, so it cannot "
                "write there itself: fork between writes, or start processes with 'spawn'"
            )
        self._require_in_place()
        if self._has_lost_its_log:
            raise StorageError(
                f"{self.path}-wal was removed while the index was open, so this write is refused: "
                "close the index, open it again, and run gistdex check"
            )

    @contextmanager
    def sole_connection(self) -> Iterator[Connection]:
        """A connection that is this process's only one, unless another thread is reading."""
        with self.lock:
            self.disconnect()
            with closing(database.connect(self.path, _READ_WRITE.parameters)) as connection:
                yield connection

    def disconnect(self) -> None:
        """Close the idle connections. The guards go last, so SQLite leaves the files alone."""
        with self.lock:
            while self._idle:
                self._idle.pop().close()
            if not (self._lent or self._forked_in_use):
                while self._guards:
                    self._guards.pop().close()
                self._log = None

    def tidy(self) -> None:
        """Disconnect, with the log moved into the file, and removed if no one else has it open.

        That is done only while no one writes. Before 3.51.3, SQLite could lose a commit that came
        during a checkpoint.
        """
        with self.lock, ExitStack() as stack:
            is_safe = self.writable and self._log and not (self._lent or self._forked_in_use)
            is_safe = is_safe and not (self.is_replaced or self._has_lost_its_log)
            try:
                is_safe = is_safe and stack.enter_context(locks.no_writers(self.path.parent, 0))
                is_safe = is_safe and (
                    self.may_checkpoint or not Path(f"{self.path}-wal").stat().st_size
                )
            except OSError:
                is_safe = False
            if is_safe and self._idle:
                with suppress(sqlite3.Error):
                    self._idle[-1].executescript(
                        "PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)"
                    )
            self.disconnect()
            if is_safe:  # With no guard in its way, SQLite removes the log as this one closes.
                with suppress(sqlite3.Error), self.sole_connection():
                    pass

    def close(self) -> None:
        with self.lock:
            if self._lent:  # The last of them closes the pool.
                return
            self.tidy()
            if self._read_guard:
                self._read_guard.close()
            self._file.close()

    def after_fork_in_child(self) -> None:
        self.lock = threading.RLock()
        self._forked_in_write |= self._writers > 0
        self._forked_in_use |= bool(self._lent)
        self._read_guard = None
        while self._lent:
            _never_close(self._lent.popitem())

    @property
    def _has_lost_its_log(self) -> bool:
        return self._log is not None and identity_of(f"{self.path}-wal") != self._log

    def _take_with_care(self, stack: ExitStack) -> Connection:
        deadline = None
        while True:
            try:
                access = self._choose_access(stack)
                with self.lock:
                    if access != self._access:
                        self.disconnect()
                        self._access = access
                    connection = self._idle.pop() if self._idle else self._connect(access)
                    self._lent[connection] = access, stack.pop_all()
                    if self._forked_in_use and self._log:
                        # SQLite believes that this process has its parent's read locks.
                        self._read_guard = self._read_guard or SharedLock(self.path, NO_CHECKPOINTS)
                        self._read_guard.acquire()
                return connection
            except sqlite3.OperationalError as error:
                deadline = deadline or time.monotonic() + _CONNECT_SECONDS
                if self.writable or not is_passing(error) or time.monotonic() > deadline:
                    raise
                stack.close()
                time.sleep(locks.POLL_SECONDS)

    def _choose_access(self, stack: ExitStack) -> _Access:
        """What the choice depends on stays true until `stack` is closed."""
        if self.writable or self._log or self.is_replaced:
            return self._access
        if not self._uses_log():
            return _READ_ONLY
        while not identity_of(f"{self.path}-shm"):
            quiet = stack.enter_context(locks.no_writers(self.path.parent, locks.POLL_SECONDS))
            if quiet and not identity_of(f"{self.path}-shm"):
                status = os.fstat(self._file.fileno())
                stamp = status.st_mtime_ns, status.st_size
                with suppress(FileNotFoundError):
                    if size := Path(f"{self.path}-wal").stat().st_size:
                        return _Access(database.UNINDEXED_LOG, (*stamp, size))
                return _Access("immutable=1", stamp)
            stack.close()
        return _READ_ONLY

    def _uses_log(self) -> bool:
        if sys.platform == "win32":
            with self.path.open("rb") as file:
                return file.read(_LOG_FLAG.stop)[_LOG_FLAG] == b"\2"
        return os.pread(self._file.fileno(), _LOG_FLAG.stop, 0)[_LOG_FLAG] == b"\2"

    def _connect(self, access: _Access) -> Connection:
        with ExitStack() as on_failure:
            try:
                self._require_in_place()
                connection = database.connect(self.path, access.parameters)
                on_failure.callback(connection.close)
                if not (self._guards or access.stamp) and self._uses_log():
                    self._guard()
            finally:
                self._require_in_place()
            on_failure.pop_all()
        return connection

    def _require_in_place(self) -> None:
        if self.is_replaced:
            raise replaced(self.path.parent)

    def _guard(self) -> None:
        # A reader that cannot write the log's index must not vouch for it: it may be out of date.
        ranges = (DATABASE_IN_USE, LOG_INDEX_IN_USE) if self.writable else (DATABASE_IN_USE,)
        self._guards = [SharedLock(self.path, where) for where in ranges]
        for guard in self._guards:
            guard.acquire()
        self._log = identity_of(f"{self.path}-wal")


def replaced(folder: Path) -> ReplacedError:
    return ReplacedError(
        f"{folder} was moved, removed or replaced while it was in use, so this call has not "
        "changed the index that is there now: repeat the call, or open the index where it has gone"
    )


def is_passing(error: sqlite3.Error) -> bool:
    """Whether a reader with no right to write may have met a writer opening or closing the log."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))


def _never_close(loan: object) -> None:
    """Not even when the interpreter exits."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(loan))


# Closing a pool closes descriptors of its files, which drops the locks of every connection that
# this process has to them. So all who open one file share one pool.
_pools: dict[tuple[Path, FileIdentity | None, bool], ConnectionPool] = {}
_pools_lock = threading.RLock()


def open_pool(path: Path) -> ConnectionPool:
    # Without the right to write the file, a log made here would lock the file's owner out.
    log_files = (Path(f"{path}{suffix}") for suffix in ("-wal", "-shm"))
    writable = may(path, os.W_OK) and may(path.parent, os.W_OK)
    writable = writable and all(may(file, os.W_OK) or not file.exists() for file in log_files)
    with _pools_lock:
        pool = _pools.get((path, identity_of(path), writable)) or ConnectionPool(path, writable)
        _pools[path, pool.identity, writable] = pool
        pool.users += 1
        return pool


def close_pool(pool: ConnectionPool) -> None:
    with _pools_lock:
        pool.users -= 1
        if not pool.users:
            _pools.pop((pool.path, pool.identity, pool.writable), None)
            pool.close()


@atexit.register
def _tidy_pools() -> None:
    for pool in list(_pools.values()):
        pool.tidy()


_forking: list[ConnectionPool] = []


def _before_fork() -> None:
    _pools_lock.acquire()
    _forking.extend(_pools.values())
    for pool in _forking:
        pool.lock.acquire()
    for pool in _forking:
        pool.disconnect()


def _after_fork_in_parent() -> None:
    while _forking:
        _forking.pop().lock.release()
    _pools_lock.release()


def _after_fork_in_child() -> None:
    while _forking:
        _forking.pop().after_fork_in_child()
    _pools_lock.release()


if sys.platform != "win32":
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
