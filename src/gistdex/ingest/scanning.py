"""From the paths that a run was given to its sources, and the files that those have now."""

# ruff: noqa: PTH110, PTH112, PTH116 (os.path raises no PermissionError)

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from gistdex._util.files import FilePath
from gistdex._util.progress import notices
from gistdex.document import storable_id
from gistdex.errors import InputError, StorageError, UsageError
from gistdex.formats.detection import may_hold_rows
from gistdex.formats.options import Reading
from gistdex.ingest.folders import Folder, Listing
from gistdex.ingest.plan import File, Plan, Policy
from gistdex.ingest.reading import entry_of, require_path
from gistdex.ingest.sources import SourceRecord, is_pipe


class Named(NamedTuple):
    """A path that is read as the source with this name, wherever it is the next time."""

    path: FilePath
    name: str
    id: str | None = None
    """An id to use in place of the file's or the folder's name."""
    is_found: bool = False
    """Whether to read it as a folder's file: to pass over a secret, and only report trouble."""


@dataclass(frozen=True)
class Request:
    """The options of a run."""

    options: Mapping[str, Any]
    """Those that each source remembers, from `source_options`."""
    reading: Reading
    policy: Policy
    defaults: Reading = field(default_factory=Reading)
    """The index's own, for a new source. They are read once the run has the lock."""
    home: str | None = None
    """The name of the folder whose files have their paths as ids, without the folder's own name."""

    def applied_to(self, source: SourceRecord, before: SourceRecord | None) -> SourceRecord:
        """The source with the run's options, and for the rest with those that it had."""
        if before:
            # A file keeps its id from whichever folder it is named, for as long as it stays put.
            id = before.id if source.name == before.name and source.path else source.id
            source = replace(
                before, name=source.name, path=source.path, is_folder=source.is_folder, id=id
            )
        reading = self.reading.over(before.reading if before else self.defaults)
        return replace(source, **self.options, reading=reading, version=_version())


@dataclass
class Scan:
    """A source in one run."""

    source: SourceRecord
    before: SourceRecord | None
    """The source as the ledger has it, which may be under another name."""
    location: str
    only: set[str] | None = None
    """If just some of a folder's files were named, their paths within it."""
    is_found: bool = False
    others: set[str] = field(default_factory=set)
    """If it has moved, the paths at which it has other files than before."""

    @property
    def is_from_earlier_format(self) -> bool:
        """Whether it was last read before the index had a ledger."""
        return bool(self.before and not self.before.version)

    @property
    def has_new_ids(self) -> bool:
        """Whether its rows take their ids from another column than before."""
        return bool(self.before and self.before.reading.id != self.source.reading.id)

    @cached_property
    def folder(self) -> Folder:
        return Folder(self.location, self.source)

    @cached_property
    def listing(self) -> Listing:
        """A source that is one file has it under the empty path."""
        if self.source.is_folder:
            return self.folder.listing() if os.path.isdir(self.location) else Listing()
        try:
            return Listing({"": os.stat(self.location)})
        except OSError:
            return Listing()

    def file(self, path: str) -> File:
        location = self.folder.root + path if self.source.is_folder else self.location
        status = None if not path and is_pipe(location) else self.listing.files[path]
        entry = entry_of(self.source, location, storable_id(path))
        return File(location, entry._replace(role="found") if self.is_found else entry, status)


def paths_to_sync(
    paths: Sequence[FilePath | Named], name: str | None
) -> Sequence[FilePath | Named] | None:
    """A call's paths, or its one path under a name. None stands for all sources."""
    for path in paths:
        if not isinstance(path, str | os.PathLike | Named):
            raise UsageError(
                f"a source is a path, not {type(path).__name__}: give several as *paths, "
                "and records to Index.add"
            )
    if name is None:
        return paths or None
    if len(paths) != 1 or isinstance(paths[0], Named):
        raise UsageError("a source is one file or folder: give one path with its name")
    return [Named(paths[0], name)]


def scans_of(
    paths: Sequence[FilePath | Named] | None, request: Request, known: Mapping[str, SourceRecord]
) -> list[Scan]:
    """A scan for each path, or with None for each source. A routine run skips deleted sources."""
    if is_unasked := paths is None:
        paths = [source.path for source in known.values() if source.path]
    by_path = {source.path: source for source in known.values()}
    scans: dict[str | int, Scan] = {}
    for number, given in enumerate(paths or ()):
        try:
            scan = _scan(given, request, known, by_path)
        except InputError:
            if request.policy.is_routine and not isinstance(given, Named):
                continue
            raise
        scan.source = replace(scan.source, is_guessed=scan.source.is_guessed and is_unasked)
        scans.setdefault(scan.source.name or number, scan)
    found = _within_folders(list(scans.values()), request, known)
    return [scan for scan in found if scan.before or not request.policy.is_routine]


def _scan(
    given: FilePath | Named,
    request: Request,
    known: Mapping[str, SourceRecord],
    by_path: Mapping[str | None, SourceRecord],
) -> Scan:
    if isinstance(given, Named):
        location = require_path(given.path)
        source = SourceRecord.at(location).named(given.name)
        source, before = replace(source, id=given.id or source.id), known.get(source.name)
    else:
        source, location = SourceRecord.at(given), os.fspath(given)
        if source.name == request.home:
            source = replace(source, id="")
        # A link such as latest.csv stays one source when it is made to lead elsewhere.
        before = (known.get(source.name) or by_path.get(source.path)) if source.name else None
        if before and not os.path.exists(location):
            return Scan(before, before, location)
        require_path(location)
        if before and source.name != before.name:
            source = replace(source, id=before.id)
    is_found = isinstance(given, Named) and given.is_found
    return Scan(request.applied_to(source, before), before, location, is_found=is_found)


def _within_folders(
    scans: list[Scan], request: Request, known: Mapping[str, SourceRecord]
) -> Iterator[Scan]:
    """A file that an indexed folder has under the same ids is read as part of that folder."""
    folders = {scan.source.name: scan for scan in scans if scan.source.is_folder}
    for scan in scans:
        source = scan.source
        for above in Path(source.name).parents if source.path and not source.is_folder else ():
            name = above.as_posix()
            if name not in folders and (before := known.get(name)) and before.is_folder:
                folders[name] = Scan(before, before, before.path or name, only=set())
            path = source.name.removeprefix(name).lstrip("/")
            if (folder := folders.get(name)) and path in folder.listing.files:
                is_same = scan.before is None or folder.only is None
                if is_same and gives_same_ids(source, folder.source, path):
                    if folder.only is not None:
                        folder.only.add(path)
                    break
        else:
            yield scan
    for scan in folders.values():
        if scan.only:
            if (reading := request.reading.over(scan.source.reading)) != scan.source.reading:
                raise UsageError(
                    f"{min(scan.only)} is read as part of {scan.location}, and with its options: "
                    "give these for the folder, or --exclude the file from it"
                )
            scan.source = replace(scan.source, reading=reading)
            yield scan


def gives_same_ids(file: SourceRecord, folder: SourceRecord, path: str) -> bool:
    """Whether a source that is one file would clash with the same file at this path in a folder."""
    if file.file_id("") == folder.file_id(path):
        return True
    return may_hold_rows(path) and (file.prefix, file.reading) == (folder.prefix, folder.reading)


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("gistdex")


# Making an index as private as the sources that it copies.


def match_privacy(index: Path, plan: Plan, scans: Iterable[Scan]) -> None:
    """Close the index's folder to whoever may not read all the files of these sources.

    That is done once for each source, so that the owner can open the index again.
    """
    if os.name == "nt":  # There, a folder inherits its access list, and has no mode.
        return
    group, around_index = index.stat().st_gid, set(index.resolve().parents)
    for scan in scans:
        if not (scan.source.path and (source := plan.sources.get(scan.source.name))):
            continue
        denied = 0
        for status, bit in _needed_access(scan, around_index):
            if not status.st_mode & bit:
                is_for_group = status.st_mode & bit << 3 and status.st_gid == group
                denied |= stat.S_IRWXO if is_for_group else stat.S_IRWXO | stat.S_IRWXG
        if (mode := stat.S_IMODE(index.stat().st_mode)) & denied & ~source.denied:
            _close(index, mode & ~denied, scan.location)
        plan.sources[source.name] = replace(source, denied=source.denied | denied)


def _needed_access(scan: Scan, around_index: set[Path]) -> Iterable[tuple[os.stat_result, int]]:
    """The source's files and the folders above them, each with the bit that lets others in."""
    closed = (one for one in scan.listing.files.values() if not one.st_mode & stat.S_IROTH)
    yield from ((status, stat.S_IROTH) for status in closed)
    root = Path(scan.location).resolve()
    inner = {Path(folder) for folder in {path.rpartition("/")[0] for path in scan.listing.files}}
    folders = {root / above: stat.S_IROTH for path in inner for above in (path, *path.parents)}
    folders |= dict.fromkeys(set(root.parents) - around_index, stat.S_IXOTH)
    yield from ((folder.stat(), bit) for folder, bit in folders.items() if folder.exists())


def _close(index: Path, mode: int, source: str) -> None:
    try:
        index.chmod(mode)
    except PermissionError:
        # Whoever else may write to the index shares it with its owner and its group on purpose.
        if not index.stat().st_mode & stat.S_IRWXO:
            return
        raise StorageError(
            f"{source} is private, and anyone can read {index}: "
            "have its owner run chmod o-rwx on it"
        ) from None
    notices.info("%s is private, so the index is too; chmod on its folder opens it again", source)
