"""Who may read and write an index's files, and the errors that say so."""

import errno
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path

from gistdex._util.files import may
from gistdex.errors import GistdexError, StorageError

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS)


def forbidden(folder: Path, access: int) -> Path | None:
    """The first of the folder and the things in it that this process may not read, or write."""
    walk = chain([folder], folder.rglob("*"))
    with suppress(PermissionError, FileNotFoundError):
        for path in walk:
            needed = access | os.X_OK if path.is_dir() else access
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
    if getattr(error, "errno", None) == errno.EMFILE or _is_short_of_descriptors():
        return StorageError(
            f"{folder} needs more open files than this process may have: raise ulimit -n"
        )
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


def _is_short_of_descriptors() -> bool:
    """SQLite does not say why it could not open a file, and it needs several."""
    try:
        with ExitStack() as stack:
            for _ in range(8):
                stack.callback(os.close, os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return error.errno == errno.EMFILE
    return False
