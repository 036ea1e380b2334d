"""Who may read and write an index's files, and the errors that say so."""

import errno
import os
import shutil
import sqlite3
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from gistdex.errors import GistdexError, StorageError

MANIFEST = "meta.json"
"""tantivy's list of the committed segments."""
MANAGED_FILES = ".managed.json"
"""tantivy's list of the files that it may delete."""
_READER_LOCK = ".tantivy-meta.lock"
_SHARING_SECONDS, _SHARING_WAIT_SECONDS = 0.05, 1.0
_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS)


def may(path: Path, access: int) -> bool:
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)


def forbidden(folder: Path, access: int) -> Path | None:
    """The first of the folder and the things in it that this process may not read, or write."""
    walk = chain([folder], folder.rglob("*"))
    with suppress(PermissionError, FileNotFoundError):
        for path in walk:
            needed = access | os.X_OK if path.is_dir() else access
            if path.name in (MANIFEST, MANAGED_FILES) and access == os.R_OK:
                with suppress(OSError):
                    read_manifest(path.parent, path.name)
                    continue
            if not may(path, needed) and path.exists():
                return path
    return None


def require_readable(folder: Path) -> None:
    if path := forbidden(folder, os.R_OK):
        raise cannot_read(path)


def cannot_read(path: Path | str) -> StorageError:
    return StorageError(
        f"no permission to read {path}: ask its owner to run chmod -R a+rX on the index's folder"
    )


def cannot_write(path: Path | str) -> StorageError:
    return StorageError(
        f"no permission to write {path}, or its file system is read-only: change the index as its "
        "owner, or change a copy that gistdex backup has made"
    )


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except GistdexError:
        raise
    except (OSError, sqlite3.Error) as error:
        raise storage_error(folder, error) from error


def storage_error(folder: Path, error: Exception) -> StorageError:
    if isinstance(error, OSError) and error.errno in _REFUSALS:
        unreadable = forbidden(folder, os.R_OK)
        return cannot_read(unreadable) if unreadable else cannot_write(error.filename or folder)
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return StorageError(f"{folder} is damaged ({error}): restore it from a backup")
    if unreadable := forbidden(folder, os.R_OK):
        return cannot_read(unreadable)
    return StorageError(
        f"{folder}: {error}: check the disk's free space and the folder's permissions, "
        "then run gistdex check"
    )


@contextmanager
def lockable(folder: Path) -> Iterator[Path]:
    """Where to open the tantivy index in `folder`. Its searcher outlasts the block.

    Even to read, tantivy writes a lock file. If it may not, it gets a temporary folder of links.
    """
    lock = folder / _READER_LOCK
    if may(lock if lock.exists() else folder, os.W_OK):
        read_manifest(folder)
        yield folder
        return
    with tempfile.TemporaryDirectory(dir=_scratch_folder(), ignore_cleanup_errors=True) as name:
        Path(name, MANIFEST).write_bytes(read_manifest(folder))
        for path in folder.glob("[!.]*"):
            if path.name != MANIFEST:
                try:
                    Path(name, path.name).symlink_to(path)
                except OSError:  # Windows keeps links for administrators.
                    shutil.copyfile(path, Path(name, path.name))
        yield Path(name)


def read_manifest(folder: Path, name: str = MANIFEST) -> bytes:
    """For a moment after each commit, only its writer may read it."""
    deadline = time.monotonic() + _SHARING_WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return (folder / name).read_bytes()
        time.sleep(_SHARING_SECONDS / 5)
    return (folder / name).read_bytes()


def _scratch_folder() -> str:
    with suppress(FileNotFoundError):
        return tempfile.gettempdir()
    if may(Path("/dev/shm"), os.W_OK):  # A container whose root is read-only still has it.
        return "/dev/shm"
    raise StorageError(
        "opening a read-only index needs a temporary folder: set TMPDIR to one that can be written"
    )


@contextmanager
def manifests_shared(database: Path) -> Iterator[None]:
    """Call `share_manifests` throughout a write, since a merge can replace one at any time."""
    done = threading.Event()

    def keep_sharing() -> None:
        while not done.wait(_SHARING_SECONDS):
            share_manifests(database)

    threading.Thread(target=keep_sharing, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        share_manifests(database)


def share_manifests(database: Path) -> None:
    """Give tantivy's manifests the database's mode. It writes them for their owner alone."""
    with suppress(OSError):
        mode = stat.S_IMODE(database.stat().st_mode)
        for pattern in ("keywords-*/", "model-*/*/"):
            for folder in database.parent.glob(pattern):
                for path in (folder / MANIFEST, folder / MANAGED_FILES):
                    with suppress(OSError):
                        if stat.S_IMODE(path.stat().st_mode) != mode:
                            path.chmod(mode)
