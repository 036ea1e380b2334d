"""The lock that a writer holds, and a way to keep writers out that needs no right to write."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gistdex.errors import LockedError

FILE_NAME = "write.lock"
POLL_SECONDS = 0.01


@contextmanager
def write_lock(folder: Path, seconds: float) -> Iterator[None]:
    """Waits for other writers, and for those who hold `no_writers`."""
    import filelock

    def timeout(holder: str) -> LockedError:
        return LockedError(
            f"{folder} stayed locked by {holder} for {seconds:g} seconds: "
            "try again when it has finished"
        )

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


@contextmanager
def no_writers(folder: Path, seconds: float) -> Iterator[bool]:
    """Keep writers waiting. False if one was still at work after this long."""
    with _folder_lock(folder, seconds, exclusive=False) as held:
        yield held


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
    """Or a child would keep the folder locked after its parent was killed."""
    while _descriptors:
        os.close(_descriptors.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_drop_inherited_locks)
