"""Uploaded files, saved where the readers can get at them."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from fastapi import UploadFile

from gistdex._util.progress import Notice
from gistdex.errors import InputError
from gistdex.ingest.changes import Changes
from gistdex.ingest.scanning import Named

_FOLDER = "uploads"
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEEPEST = 20


def safe_path(name: str) -> PurePosixPath:
    """A relative path of which no part can lead out of a folder, or name a drive."""
    parts = (_UNSAFE.sub("_", part).rstrip(". ").lstrip() for part in re.split(r"[/\\]", name))
    return PurePosixPath(*[part for part in parts if part][-_DEEPEST:] or ["unnamed"])


def save(file: UploadFile, path: Path, *, exist_ok: bool = False) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb" if exist_ok else "xb") as copy:
            shutil.copyfileobj(file.file, copy)
    except OSError as error:
        raise InputError(
            f"cannot take a file named {file.filename!r} ({error.strerror}): rename it"
        ) from error


@contextmanager
def saved(files: Iterable[UploadFile]) -> Iterator[Path]:
    """A new private folder that holds the files. Their ids become ``uploads/NAME``."""
    with tempfile.TemporaryDirectory(prefix="gistdex-") as temporary:
        folder = Path(temporary).resolve() / _FOLDER
        for file in files:
            save(file, folder / safe_path(file.filename or ""))
        try:
            yield folder
        except InputError as error:
            raise InputError(as_uploaded(str(error), folder)) from error


def as_sources(folder: Path) -> list[Any]:
    """Each saved file as a source whose name is its id."""
    files = {path: path.relative_to(folder.parent).as_posix() for path in sorted(folder.rglob("*"))}
    return [
        Named(path, name, name, is_found=True) for path, name in files.items() if path.is_file()
    ]


def as_uploaded(message: str, folder: Path) -> str:
    """The message, with files named as the user knows them."""
    return message.replace(f"{folder}{os.sep}", "").replace(str(folder), _FOLDER)


def described(
    changes: Changes, notices: list[Notice], folder: Path | None = None
) -> dict[str, Any]:
    """The answer to a write. No message shows the folder that its files were saved in."""
    shown = partial(as_uploaded, folder=folder) if folder else str
    return vars(changes) | {
        "problems": list(map(shown, changes.problems)),
        "passed_over": [{"name": shown(n), "reason": shown(why)} for n, why in changes.passed_over],
        "notices": [shown(notice.message) for notice in notices],
    }
