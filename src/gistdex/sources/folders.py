"""The files of a folder, and the ids that files go by."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

_NOT_DOCUMENTS = (".", "~$", "__pycache__", "__MACOSX", "node_modules")
_INDEX_FILE = "store.sqlite"


def files_under(folder: Path, note_unreadable: Callable[[Path, str], None]) -> Iterator[Path]:
    """Paths relative to the folder, in order, without hidden files, caches and indexes.

    A link to a folder is followed, unless it leads back to one that has been visited.
    """
    visited = set()

    def unlisted(error: OSError) -> None:
        message = f"cannot list {error.filename} ({error.strerror}): check its permissions"
        note_unreadable(Path(error.filename).relative_to(folder), message)

    for directory, folders, names in os.walk(folder, onerror=unlisted, followlinks=True):
        here = Path(directory)
        if here.resolve() in visited or _INDEX_FILE in names:
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(
            (name for name in folders if not name.startswith(_NOT_DOCUMENTS)),
            key=lambda name: ((here / name).is_symlink(), name),
        )
        for name in sorted(names):
            if not name.startswith(_NOT_DOCUMENTS) and not _is_special(here / name):
                yield (here / name).relative_to(folder)


def file_id(path: Path) -> str:
    """The path, where it leads down from the working directory, or else the file's name."""
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def origin_of(path: Path) -> str:
    """An absolute path as it is stored. A name need not be valid Unicode."""
    return str(path).encode(errors="backslashreplace").decode()


def _is_special(path: Path) -> bool:
    """Opening a pipe would wait for ever. A broken link is left to be reported."""
    return os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
