"""The folder of the files that are derived from what SQLite holds: segments, vectors and the model.

A file never changes, and SQLite names the present ones. The rest are left over, and are swept away.
"""

import mmap
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from gistdex._util.files import replacing
from gistdex.engine import File

FOLDER = "derived"
LAST_COMMIT = "last-commit"
"""Records the last commit outside the SQLite file, to show if that has lost writes. It is written
after SQLite has committed, so it can rightly be behind or missing, but never ahead.
"""

_LARGE = 4_000_000
"""A smaller file is read and verified at once. It then holds no descriptor, and is not worth
flushing: if a power cut spoils it, that is noticed when it is opened, and it is soon rebuilt.
"""


class Mapping(NamedTuple):
    """A file that is mapped into memory, as it was then."""

    path: str
    inode: int
    size: int
    modified: int


def cache_folder(index: Path) -> Path:
    """Where tasks keep what they can compute again."""
    return index / "cache"


def write_file(path: Path, pieces: Iterable[Any], *, durable: bool = False) -> None:
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)
        if durable := durable or file.tell() > _LARGE:
            file.flush()
            os.fsync(file.fileno())
    if durable:
        flush(path.parent)


def flush(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def open_file(path: Path) -> tuple[File, list[Mapping]]:
    with path.open("rb") as opened:
        status = os.fstat(opened.fileno())
        if status.st_size <= _LARGE:
            (file := File(opened.read(), str(path))).verify()
            return file, []
        content = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    mapping = Mapping(str(path), status.st_ino, status.st_size, status.st_mtime_ns)
    return File(content, str(path)), [mapping]


def are_untouched(mappings: Iterable[Mapping]) -> bool:
    """What was verified of a file that has been written to since cannot be trusted, and reading
    past its new end would kill the process. One that has been removed or replaced is still sound.
    """
    for path, inode, size, modified in mappings:
        try:
            status = os.stat(path)  # noqa: PTH116 - every search calls this, and a Path is slower
        except OSError:
            continue
        if status.st_ino == inode and (status.st_size != size or status.st_mtime_ns != modified):
            return False
    return True


def sweep(folder: Path, present: Collection[str]) -> None:
    """Remove the files that are not `present`. The caller must hold the write lock.

    A reader that still has a file open keeps it. Where the system refuses to remove such a file,
    a later sweep does.
    """
    for path in folder.iterdir() if folder.exists() else ():
        if path.name not in present and path.name != LAST_COMMIT:
            with suppress(OSError):
                path.unlink()


def sweep_earlier_formats(index: Path) -> None:
    """Remove the folders that a migration has replaced, once it has committed."""
    for path in index.iterdir():
        if re.fullmatch(r"(keywords|model)-\d+", path.name):
            import shutil

            shutil.rmtree(cache_folder(index), ignore_errors=True)
            shutil.rmtree(path, ignore_errors=True)


class LastCommit(NamedTuple):
    commit: int = 0
    last_row: int = 0


def record_commit(folder: Path, commit: int, last_row: int) -> None:
    write_file(folder / LAST_COMMIT, [_commit_line(commit, last_row)])


def last_commit(folder: Path) -> LastCommit | None:
    """The commit that `LAST_COMMIT` records, or None if that file is damaged."""
    try:
        line = (folder / LAST_COMMIT).read_bytes()
        commit, last_row, _ = map(int, line.split()) if line else (0, 0, 0)
    except FileNotFoundError:
        return LastCommit()
    except ValueError:
        return None
    # A power cut can leave it empty.
    return LastCommit(commit, last_row) if line in (b"", _commit_line(commit, last_row)) else None


def _commit_line(commit: int, last_row: int) -> bytes:
    numbers = b"%d %d" % (commit, last_row)
    return b"%b %d\n" % (numbers, zlib.crc32(numbers))
