"""Cutting the sources into pieces that workers can read side by side."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gistdex.errors import InputError
from gistdex.sources.folders import file_id, files_under, origin_of
from gistdex.sources.reader import Reader, Sourced, Unreadable
from gistdex.tabular.opening import STANDARD_INPUT

if TYPE_CHECKING:
    from gistdex.sources.options import Sources

_MOST_FILES, _MOST_BYTES = 1_000, 16_000_000


class InputSplit(NamedTuple):
    read: Callable[[Reader], Iterable[Sourced]]
    travels: bool = True
    """False for a pipe or for records, which only this process can read, and only once."""


def splits_of(sources: "Sources") -> tuple[list[InputSplit], list[Unreadable]]:
    """A piece is a file, or some files of a folder. Folders that cannot be listed come second."""
    splits: list[InputSplit] = []
    unlisted: list[Unreadable] = []
    for source in sources:
        path = Path(source)
        if source != STANDARD_INPUT and not os.path.exists(source):  # noqa: PTH110
            raise InputError(f"there is no file or folder {str(source)!r}: check the path")
        if not travels(source):
            splits.append(InputSplit(partial(Reader.read, sources=[source]), travels=False))
        elif path.is_dir():
            read = partial(Reader.folder, folder=path.absolute())
            splits += [InputSplit(partial(read, files=files)) for files in _groups(path, unlisted)]
        else:
            splits.append(
                InputSplit(partial(Reader.file, source=path.absolute(), id=file_id(path)))
            )
    return splits, unlisted


def travels(source: str | os.PathLike[str]) -> bool:
    """Whether another process would find the same thing at this path."""
    path = Path(source).absolute()
    own = source == STANDARD_INPUT or str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return not own and (path.is_file() or path.is_dir())


def _groups(folder: Path, unreadable: list[Unreadable]) -> Iterator[list[Path]]:
    def note(relative: Path, message: str) -> None:
        unreadable.append(Unreadable(origin_of(folder.resolve() / relative), message))

    group: list[Path] = []
    size = 0
    for relative in files_under(folder, note):
        group.append(relative)
        with suppress(OSError):  # Its reader will report it.
            size += (folder / relative).stat().st_size
        if len(group) >= _MOST_FILES or size >= _MOST_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
