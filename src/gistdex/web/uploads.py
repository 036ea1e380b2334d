"""Uploaded files, set down where the readers can get at them."""

import logging
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fastapi import UploadFile

from gistdex.errors import InputError
from gistdex.progress import notices

_FOLDER = "uploads"
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')
_DEEPEST = 20


@contextmanager
def saved(files: Iterable[UploadFile]) -> Iterator[Path]:
    """A new private folder that holds the files. Their ids become ``uploads/NAME``."""
    with tempfile.TemporaryDirectory(prefix="gistdex-") as temporary:
        folder = Path(temporary).resolve() / _FOLDER
        for file in files:
            path = folder.joinpath(*_parts(file.filename or ""))
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as copy:
                    shutil.copyfileobj(file.file, copy)
            except OSError as error:
                raise InputError(
                    f"cannot take a file named {file.filename!r} ({error.strerror}): rename it"
                ) from error
        try:
            yield folder
        except InputError as error:
            raise InputError(as_uploaded(str(error), folder)) from error


def _parts(name: str) -> list[str]:
    """No part can lead out of the folder, or name a drive."""
    parts = (_UNSAFE.sub("_", part).strip(". ") for part in re.split(r"[/\\]", name))
    return [part for part in parts if part][-_DEEPEST:] or ["unnamed"]


def as_uploaded(message: str, folder: Path) -> str:
    """With files named as the user knows them."""
    return message.replace(f"{folder}{os.sep}", "").replace(str(folder), _FOLDER)


class _NoticeHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages.append(record.getMessage())


@contextmanager
def captured_notices() -> Iterator[list[str]]:
    """The notices that this thread gives, such as which column was taken for the text."""
    handler = _NoticeHandler()
    notices.addHandler(handler)
    try:
        yield handler.messages
    finally:
        notices.removeHandler(handler)
