"""Where documents come from.

A source is what one run was given: a file, a folder, or records under a name. Unless it is named
otherwise, its name is its absolute path. Each document is stored with an origin, which is the name
of its source, then ``/./``, then the path of its file within the source.
"""

# ruff: noqa: PTH110, PTH112, PTH113, PTH117 (these tests raise no PermissionError)

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from gistdex.document import storable_id
from gistdex.errors import UsageError
from gistdex.formats.opening import STANDARD_INPUT

NO_SOURCE = "(no source)"
"""What stands for the source of documents that came from standard input or from Python."""

_WITHIN = f"{os.sep}.{os.sep}"


@dataclass(frozen=True)
class Source:
    """A file or folder that was indexed, or records that were added under a name."""

    name: str
    """Its absolute path, unless it was given a name."""
    path: str | None
    """None for one that was given a name, since later runs may read it from another path."""
    prefix: str | None
    """What its documents' ids start with."""
    documents: int
    include: tuple[str, ...] = ()
    """This, `exclude` and `ignore` choose a folder's files. Later runs keep to them."""
    exclude: tuple[str, ...] = ()
    ignore: bool | None = None
    """None leaves it to the index's edition."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"include": list(self.include), "exclude": list(self.exclude)}


@dataclass(frozen=True)
class Input:
    """A source as one run reads it."""

    path: str | os.PathLike[str]
    name: str
    """The source's. Empty for a pipe."""
    id: str
    """That of a file's document, or what those of a folder's files start with."""
    prefix: str | None = None
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: bool | None = None
    only: tuple[str, ...] = ("",)
    """The files and folders to read, relative to a folder. An empty path stands for all of it."""

    @classmethod
    def of(cls, source: "str | os.PathLike[str] | Self") -> Self:
        if isinstance(source, cls):
            return source
        assert isinstance(source, str | os.PathLike)
        path = Path(source)
        if source == STANDARD_INPUT or is_special(path):
            return cls(source, "", path.name)
        if os.path.isdir(path):
            return cls(source, path_name(path), path.resolve().name)
        is_below = not path.is_absolute() and ".." not in path.parts
        return cls(source, path_name(path), path.as_posix() if is_below else path.name)

    @property
    def is_folder(self) -> bool:
        return self.path != STANDARD_INPUT and os.path.isdir(self.path)


def path_name(path: str | os.PathLike[str]) -> str:
    """The name of the source at this path."""
    return storable_id(os.path.realpath(path))


def checked_name(name: str) -> str:
    """A name that a caller has chosen for a source."""
    if not name.strip() or name == NO_SOURCE or _WITHIN in name + os.sep or os.path.isabs(name):
        raise UsageError(f"a source cannot be named {name!r}: choose another name")
    return storable_id(name)


def checked_prefix(prefix: str) -> str:
    if prefix != prefix.strip() or not prefix.isprintable():
        raise UsageError(f"a prefix is a short name such as api, and not {prefix!r}")
    return prefix


def prefixed(prefix: str | None, id: str) -> str:
    if not prefix:
        return id
    return prefix + id if prefix.endswith(("/", ":", "-", "_")) else f"{prefix}/{id}"


def origin_of(source: str, path: str = "") -> str:
    return source and source + _WITHIN + storable_id(path.replace("/", os.sep))


def source_of(origin: str, id: str) -> str:
    """The name of the source of the document with this origin and id."""
    name, within, _ = origin.partition(_WITHIN)
    if within or not origin:
        return name or NO_SOURCE
    # gistdex 0.1 stored only the file's path. The id of a folder's file starts with the folder.
    folder, slash, below = id.partition("#")[0].replace("/", os.sep).partition(os.sep)
    if slash and origin.endswith(slash + folder + slash + below):
        return origin.removesuffix(slash + below)
    return origin


def file_of(origin: str) -> str:
    """The path of the origin's file. That of a source with a name of its own starts with it."""
    return origin.replace(_WITHIN, os.sep, 1).rstrip(os.sep)


def inside(origins: Iterable[str]) -> Callable[[str], bool]:
    """A test for being one of these origins, or under one of them."""

    def key(origin: str) -> str:
        return file_of(origin) if os.path.isabs(origin) else origin.rstrip(os.sep)

    outer = {key(origin) for origin in origins if origin}

    def is_inside(origin: str) -> bool:
        path = key(origin)
        while path and path not in outer:
            path = path.rpartition(os.sep)[0]
        return bool(path)

    return is_inside


def is_special(path: str | os.PathLike[str]) -> bool:
    """Whether it is a pipe or a device. Opening one can wait for ever."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
