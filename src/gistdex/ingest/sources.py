"""A source: a file, a folder, or records under a name, with the options that it is read by."""

# ruff: noqa: PTH100, PTH110, PTH112, PTH113, PTH117 (os.path raises no PermissionError)

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

from gistdex._util.files import FilePath
from gistdex.document import storable_id
from gistdex.errors import UsageError
from gistdex.formats.opening import STANDARD_INPUT
from gistdex.formats.options import Reading
from gistdex.formats.reader import prefixed
from gistdex.ingest.folders import FileChoice
from gistdex.store.sqlite.ledger import WITHIN, Ledger

NO_SOURCE = "(no source)"
"""What stands for the source of documents that came from standard input or from Python."""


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
    """This and the next five choose a folder's files. Later runs keep to them."""
    exclude: tuple[str, ...] = ()
    ignore: bool | None = None
    """Whether to pass over what git ignores. None, the default, does."""
    hidden: bool = False
    follow_links: bool = False
    keep: bool = False
    """Whether files that have gone stay searchable."""
    reading: dict[str, Any] = field(default_factory=dict, hash=False)
    """The `ReadingOptions` that it is read by."""
    set_aside: tuple[str, ...] = ()
    """The ids of its documents that are out of search, and whose labels or updates are kept."""

    def to_dict(self) -> dict[str, Any]:
        return {n: list(v) if isinstance(v, tuple) else v for n, v in asdict(self).items()}


def source_options(**options: Any) -> dict[str, Any]:
    """The options that a run was given, as changes to a `SourceRecord`. None changes nothing."""
    given = {name: value for name, value in options.items() if value is not None}
    if "prefix" in given:
        given["prefix"] = _checked_prefix(given["prefix"]) or None
    return given | {n: _patterns(given[n]) for n in ("include", "exclude") if n in given}


@dataclass(frozen=True)
class SourceRecord(FileChoice):
    """A source as the ledger has it."""

    name: str
    """Empty for a pipe, and for records with no source. Those are not entered in the ledger."""
    path: str | None = None
    """Where a sync finds it, which may be through a link. None if it was given a name."""
    is_folder: bool = False
    id: str = ""
    """Without the prefix: the id of a file's document, or what those of a folder's start with."""
    prefix: str | None = None
    keep: bool = False
    reading: Reading = field(default_factory=Reading)
    version: str = ""
    """The version of gistdex that last read it."""
    is_guessed: bool = False
    """Format 1 does not tell a folder from some of its files, so only those are synced unasked."""
    denied: int = 0
    """The permission bits that the index's folder has had to give up for it."""

    @classmethod
    def at(cls, path: FilePath) -> Self:
        """A new source, for a path as a user gave it."""
        if is_pipe(path):
            return cls("", id=Path(path).name)
        name, absolute, given = name_of(path), os.path.abspath(path), Path(path)
        if os.path.isdir(path):
            return cls(name, absolute, is_folder=True, id=storable_id(given.resolve().name))
        is_below = not given.is_absolute() and ".." not in given.parts
        return cls(name, absolute, id=storable_id(given.as_posix() if is_below else given.name))

    @classmethod
    def from_dict(cls, name: str, stored: Mapping[str, Any]) -> Self:
        options: Any = {n: tuple(v) if isinstance(v, list) else v for n, v in stored.items()}
        options["path"] = stored["path"] and unquote(stored["path"], errors="surrogateescape")
        options["reading"] = Reading.from_dict(stored["reading"])
        return cls(name, **options)

    def to_dict(self) -> dict[str, Any]:
        # A path need not be valid Unicode, as JSON must be.
        path = self.path and quote(self.path, errors="surrogateescape")
        options = vars(self) | {"path": path, "reading": self.reading.to_dict()}
        return {name: value for name, value in options.items() if name != "name"}

    def named(self, name: str) -> Self:
        """The same source under a name that a caller has chosen."""
        if not name.strip() or name == NO_SOURCE or WITHIN in f"{name}/" or os.path.isabs(name):
            raise UsageError(f"a source cannot be named {name!r}: choose another name")
        return replace(self, name=storable_id(name), path=None, id=self.id.rpartition("/")[2])

    def file_id(self, path: str) -> str:
        """The id of the file at this path within the source."""
        return prefixed(self.prefix, f"{self.id}/{path}".lstrip("/") if self.is_folder else self.id)

    def reads_like(self, other: Self) -> bool:
        """Whether the same bytes give the same documents under both."""
        mine, its = ((s.id, s.prefix, s.reading, s.version) for s in (self, other))
        return mine == its

    def described(self, documents: int, aside: Sequence[str] = ()) -> Source:
        chosen = self.include, self.exclude, self.ignore, self.hidden, self.follow_links, self.keep
        given = self.reading.to_dict().items()
        reading = {n: value for n, value in given if value not in (None, [], {})}
        name, path = self.name or NO_SOURCE, self.path and self.name
        return Source(name, path, self.prefix, documents, *chosen, reading, tuple(sorted(aside)))


def stored_sources(ledger: Ledger) -> dict[str, SourceRecord]:
    """The sources by their names, oldest first."""
    return {name: SourceRecord.from_dict(name, own) for name, own in ledger.sources().items()}


def name_of(path: FilePath) -> str:
    """The name of the source at this path."""
    return storable_id(os.path.realpath(path).replace(os.sep, "/"))


def is_pipe(path: FilePath) -> bool:
    """Whether it is standard input, a pipe or a device, which only this process can read, once."""
    if path == STANDARD_INPUT or os.path.abspath(path).startswith(("/dev/std", "/dev/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _checked_prefix(prefix: str) -> str:
    if prefix != prefix.strip() or not prefix.isprintable():
        raise UsageError(f"a prefix is a short name such as api, and not {prefix!r}")
    return prefix


def _patterns(given: str | Sequence[str]) -> tuple[str, ...]:
    globs = [given] if isinstance(given, str) else given
    return tuple(glob.replace(os.sep, "/") for glob in map(os.fspath, globs) if glob.strip())


# The ids that files give their documents.
#
#     notes/a.md             a file
#     notes/a.zip/b.md       a part of one: a member, an attachment, or a sheet with no text column
#     mail/in.mbox#9f3c...   a message in a mailbox
#     17                     a row, which brings its own id
#     data/a.csv#id=17       a row whose id another table of the source has too
#
# With a prefix, each of them starts with that, and so does the row's own id in the last.


_ROW_ID = "#id="


def qualified(table: str, id: str) -> str:
    return table + _ROW_ID + id


def split_qualified(id: str, file: str) -> tuple[str, str]:
    """The table and the row's own id. The table is empty if the id is not a qualified one."""
    if _is_within(id, file) and (at := id.find(_ROW_ID, len(file))) >= 0:
        return id[:at], id[at + len(_ROW_ID) :]
    return "", id


def is_row(id: str, file: str) -> bool:
    """Whether a document of the file with this id is a row, and not the file or a part of it."""
    return not _is_within(id, file) or _ROW_ID in id[len(file) :]


def renamed(id: str, files: tuple[str, str], prefixes: tuple[str | None, str | None]) -> str:
    """A document's id, once its file's id and its source's prefix have gone from old to new."""
    (old_file, new_file), (old_prefix, new_prefix) = files, prefixes
    if not is_row(id, old_file):
        return new_file + id[len(old_file) :]
    table, own = split_qualified(id, old_file)
    own = prefixed(new_prefix, own.removeprefix(prefixed(old_prefix, "")))
    return qualified(new_file + table[len(old_file) :], own) if table else own


def _is_within(id: str, file: str) -> bool:
    return id.startswith(file) and id[len(file) : len(file) + 1] in ("", "/", "#")
