"""Cutting the sources into pieces that workers can read side by side."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading
from gistdex.formats.reader import Read, Reader, Sourced
from gistdex.ingest.folders import Folder, PassedOver, Unreadable
from gistdex.ingest.origins import Input

_MOST_FILES, _MOST_BYTES = 1_000, 16_000_000


class InputSplit(NamedTuple):
    read: Read
    travels: bool = True
    """False for a pipe or for records, which only this process can read, and only once."""


def splits_of(sources: Sequence[Input], reading: Reading) -> list[InputSplit]:
    """A piece is a file, or some files of a folder. The last reports what the folders leave out."""
    splits: list[InputSplit] = []
    left_out: list[PassedOver | Unreadable] = []
    for source in sources:
        if not travels(source.path):
            splits.append(InputSplit(partial(Reader.read, sources=[source]), travels=False))
            continue
        source = replace(source, path=Path(source.path).absolute())
        groups = _groups(Folder(source, reading.rules), left_out) if source.is_folder else [("",)]
        parts = (replace(source, only=group) for group in groups)
        splits += [InputSplit(partial(Reader.read, sources=[part])) for part in parts]
    return [*splits, InputSplit(partial(_report, left_out), travels=False)] if left_out else splits


def travels(source: str | os.PathLike[str]) -> bool:
    """Whether another process would find the same thing at this path."""
    path = Path(source).absolute()
    own = source == STANDARD_INPUT or str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return not own and (path.is_file() or path.is_dir())


def _report(left_out: list[PassedOver | Unreadable], reader: Reader) -> list[Sourced]:
    for item in left_out:
        reader.note(item)
    return []


def _groups(folder: Folder, left_out: list[PassedOver | Unreadable]) -> Iterable[tuple[str, ...]]:
    group: list[str] = []
    size = 0
    for found in folder.files():
        if not isinstance(found, str):
            left_out.append(found)
            continue
        group.append(found)
        with suppress(OSError):  # Its reader will report it.
            size += Path(folder.path(found)).stat().st_size
        if len(group) >= _MOST_FILES or size >= _MOST_BYTES:
            yield tuple(group)
            group, size = [], 0
    if group:
        yield tuple(group)
