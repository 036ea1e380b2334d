"""Keeping writers apart: the write lock, a fence for workers, and guards on SQLite's log."""

import os
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import NamedTuple, TypeVar

from gistdex._util.files import replacing
from gistdex.errors import LockedError, StorageError

Result = TypeVar("Result")

FILE_NAME = "write.lock"
POLL_SECONDS = 0.01
_LONGEST_RUN_SECONDS, _PAUSE_SECONDS = 1.0, 3 * POLL_SECONDS


@dataclass
class _Run:
    """A thread's latest writes to a folder, which have followed each other with no pause.

    Those who wait for a lock poll it, and would never find it free between such writes.
    """

    start: float = -inf
    end: float = -inf

    def let_others_in(self) -> None:
        if (now := time.monotonic()) - self.end > _PAUSE_SECONDS:
            self.start = now
        elif now - self.start > _LONGEST_RUN_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            self.start = time.monotonic()


@lru_cache(maxsize=256)
def _run_of(folder: Path, thread: int) -> _Run:
    return _Run()


@contextmanager
def write_lock(folder: Path, seconds: float) -> Iterator[None]:
    """Waits for other writers, and for those who hold `no_writers`."""
    import filelock

    def timeout(holder: str) -> LockedError:
        return LockedError(
            f"{folder} stayed locked by {holder} for {seconds:g} seconds: "
            "try again when it has finished"
        )

    (run := _run_of(folder, threading.get_ident())).let_others_in()
    lock, process = filelock.FileLock(folder / FILE_NAME), os.getpid()
    try:
        lock.acquire(seconds, poll_interval=POLL_SECONDS)
    except filelock.Timeout:
        raise timeout("another writer") from None
    try:
        with _folder_lock(folder, seconds, exclusive=True) as held:
            if not held:
                raise timeout("a reader that may not write to it")
            yield
    finally:
        if os.getpid() == process:
            lock.release()
            run.end = time.monotonic()


def no_writers(folder: Path, seconds: float) -> AbstractContextManager[bool]:
    """Keep writers waiting. False if one was still at work after this long."""
    return _folder_lock(folder, seconds, exclusive=False)


_descriptors: set[int] = set()


@contextmanager
def _folder_lock(folder: Path, seconds: float, exclusive: bool) -> Iterator[bool]:
    if sys.platform == "win32":
        yield True
        return
    import fcntl

    def acquired() -> bool:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except OSError as error:  # Any other error is from a file system that cannot lock folders.
            return not isinstance(error, BlockingIOError)
        return True

    process, deadline = os.getpid(), time.monotonic() + seconds
    _descriptors.add(descriptor := os.open(folder, os.O_RDONLY))
    try:
        while not (held := acquired()) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        yield held
    finally:
        if os.getpid() == process:
            _descriptors.discard(descriptor)
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_UN)
            os.close(descriptor)


def _drop_inherited_locks() -> None:
    """A forked child would otherwise keep the folder locked after its parent was killed."""
    while _descriptors:
        os.close(_descriptors.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_inherited_locks)


commit_guard: ContextVar[Callable[[], None] | None] = ContextVar("commit_guard", default=None)
"""Called under the write lock just before each commit, which it can stop by raising."""


class Fence(NamedTuple):
    """Stops a worker's write once the call that asked for it has ended.

    A worker can be paused, and go on long after its client was interrupted and newer writes were
    made. So whoever locks the shards notes a token there, and a task commits only while the token
    that it was given still stands.
    """

    path: Path
    token: bytes

    def check(self) -> None:
        with suppress(FileNotFoundError):
            if self.path.read_bytes() == self.token:
                return
        raise StorageError(f"a write to {self.path.parent} was dropped, as its call had ended")

    def run(self, task: Callable[[], Result]) -> Result:
        earlier = commit_guard.set(self.check)
        try:
            return task()
        finally:
            commit_guard.reset(earlier)


current_fence: ContextVar[Fence | None] = ContextVar("current_fence", default=None)
"""The fence of the write that this thread is making, for the tasks that it sends."""


@contextmanager
def fenced(shards_folder: Path) -> Iterator[None]:
    """Put up a fence for the length of a write. The caller holds the lock on the shards."""
    fence = Fence(shards_folder / "writer", os.urandom(16))
    with replacing(fence.path) as draft:
        draft.write_bytes(fence.token)
    earlier = current_fence.set(fence)
    try:
        yield
    finally:
        current_fence.reset(earlier)
        with suppress(OSError):
            fence.path.unlink()


# Second copies of the locks by which SQLite tells other processes that its log is in use.
#
# SQLite takes POSIX locks. A process loses those when it closes any descriptor of the file, as
# `shutil.copytree` does, and a forked child does not inherit them. Another process then takes
# itself for the last user, and deletes the write-ahead log with all that is written to it later.
# Open file description locks conflict with POSIX locks, and have neither flaw.
#
# The offsets are part of SQLite's file format: https://sqlite.org/walformat.html#locking_matrix


class ByteRange(NamedTuple):
    suffix: str
    """What the locked file's name adds to the database's."""
    start: int
    length: int


DATABASE_IN_USE = ByteRange("", 0x4000_0002, 510)
"""While it is held, a connection that closes leaves the log in place."""
LOG_INDEX_IN_USE = ByteRange("-shm", 128, 1)
"""While it is held, a connection that opens does not reset the log's index."""
NO_CHECKPOINTS = ByteRange("-shm", 123, 1)
"""While it is held, nothing is moved from the log into the database."""


class SharedLock:
    """A read lock on a range of a file. It does nothing on Windows, which does not need it."""

    def __init__(self, database: Path, where: ByteRange) -> None:
        self._where = where
        self._descriptor: int | None = None
        if sys.platform in ("linux", "darwin"):
            self._descriptor = os.open(f"{database}{where.suffix}", os.O_RDONLY)

    def acquire(self) -> None:
        self._set(held=True)

    def release(self) -> None:
        self._set(held=False)

    def close(self) -> None:
        """The lock lasts while a forked child has it too. SQLite's own locks on the file go."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _set(self, held: bool) -> None:
        if self._descriptor is None:
            return
        import fcntl

        kind, (_, start, length) = fcntl.F_RDLCK if held else fcntl.F_UNLCK, self._where
        # F_OFD_SETLKW, which Python does not name on every system, and `struct flock`.
        if sys.platform == "darwin":
            command, request = 91, struct.pack("qqihh", start, length, 0, kind, os.SEEK_SET)
        else:
            command, request = 38, struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)
        with suppress(OSError):  # Then a write finds out that the log has gone, and is refused.
            fcntl.fcntl(self._descriptor, command, request)
