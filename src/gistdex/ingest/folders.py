"""Choosing the files of a folder."""

# ruff: noqa: PTH116 (os.path raises no PermissionError, and is quicker than pathlib)

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gistdex.errors import UsageError
from gistdex.formats import secrets
from gistdex.ingest.gitignore import IGNORE_FILE, Globs, Ignored, ignored_above

_INDEX_FILE, _BESIDE_INDEX_FILE = "store.sqlite", ("write.lock", "derived", "keywords-")
_VERSION_CONTROL = ".git", ".hg", ".svn", ".jj"
_LINK = "a link, which --follow-links reads"


class PassedOver(NamedTuple):
    """A file or folder that was not read, which is no error."""

    name: str
    reason: str


def commonest_reasons(passed_over: Iterable[PassedOver]) -> str:
    """The five commonest reasons, each with its count, as one line."""
    reasons = Counter(re.sub(r"^line \d+: |([:;]| \().*", "", reason) for _, reason in passed_over)
    return "; ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common(5))


@dataclass
class Listing:
    """What a folder holds. Paths are relative to it and use ``/``. A folder's ends with one."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    """The paths that were left out on purpose, with the reasons."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The folders that cannot be listed and the files that cannot be reached, with messages."""


@dataclass(frozen=True, kw_only=True)
class FileChoice:
    """The options that choose a folder's files, as `Index.index` describes them."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    ignore: bool | None = None
    hidden: bool = False
    follow_links: bool = False


class Folder:
    """A source's folder, which lists the files that its options choose."""

    def __init__(self, path: str, choice: FileChoice) -> None:
        self.root, self._ignores = path.rstrip(os.sep) + os.sep, choice.ignore is not False
        self._hidden, self._follows_links = choice.hidden, choice.follow_links
        self._include = _globs("--include", choice.include)
        self._exclude = _globs("--exclude", choice.exclude)
        self._included_names = {part for glob in choice.include for part in glob.split("/")}

    def listing(self) -> Listing:
        listing = Listing()
        real_root = os.path.realpath(self.root)
        visited = {real_root}
        links: dict[str, str] = {}
        waiting = [("", ignored_above(self.root) if self._ignores else Ignored())]
        linked_folders: list[str] = []
        while waiting or linked_folders:
            # Real folders come first, so that a file that has two paths gets its own.
            folder, ignored = waiting.pop() if waiting else (linked_folders.pop(0), Ignored())
            if folder and self._follows_links:
                if (real := os.path.realpath(self.root + folder)) in visited:
                    continue
                visited.add(real)
            entries = self._entries(folder, listing)
            if self._ignores:
                ignored = ignored.within(self.root, folder, entries.keys() & {".git", IGNORE_FILE})
            below = []
            for name, entry in entries.items():
                path = folder + name
                if entry.is_symlink():
                    is_folder = os.path.isdir(entry.path)  # noqa: PTH112
                    target = os.path.realpath(entry.path)
                    if reason := self._link_reason(path, is_folder, target, ignored):
                        listing.passed_over[path + "/" * is_folder] = reason
                    elif is_folder:
                        linked_folders.append(path + "/")
                    else:
                        links[path] = os.path.relpath(target, real_root).replace(os.sep, "/")
                        _note_file(entry, path, listing)
                elif entry.is_dir():
                    # Git lists a submodule as it does a file.
                    is_ignored = ignored(path + "/") and (ignored.listed is None or ignored(path))
                    if reason := self._reason(path + "/", name, is_ignored):
                        listing.passed_over[path + "/"] = reason
                    else:
                        below.append((path + "/", ignored))
                elif reason := self._reason(path, name, ignored(path)):
                    listing.passed_over[path] = reason
                else:
                    _note_file(entry, path, listing)
            waiting += reversed(below)
        for path, target in () if self._follows_links else links.items():
            if target not in listing.files:  # It leads out of the folder, or to what is left out.
                listing.files.pop(path, None)
                listing.unreadable.pop(path, None)
                listing.passed_over[path] = _LINK
        return listing

    def refuses(self, path: str) -> bool:
        """Whether the options would leave out a file at this path, which need not exist."""
        above = ""
        *folders, name = path.split("/")
        for folder in folders:
            if self._reason(above := f"{above}{folder}/", folder, False):
                return True
        return bool(self._reason(path, name, False))

    def _entries(self, folder: str, listing: Listing) -> dict[str, os.DirEntry[str]]:
        """A folder's entries, sorted by name. An index or a virtual environment has none."""
        try:
            with os.scandir(self.root + folder) as found:
                entries = {entry.name: entry for entry in found}
        except OSError as error:
            message = f"cannot list {error.filename} ({error.strerror}): check its permissions"
            listing.unreadable[folder] = message
            return {}
        # Other programs use that name too. Opening the file would drop this process's locks on it.
        if _INDEX_FILE in entries and any(name.startswith(_BESIDE_INDEX_FILE) for name in entries):
            listing.passed_over[folder] = "an index"
        elif folder and "pyvenv.cfg" in entries:
            listing.passed_over[folder] = "a virtual environment"
        else:
            return {name: entries[name] for name in sorted(entries)}
        return {}

    def _reason(self, path: str, name: str, is_ignored: bool) -> str | None:
        """The reason to pass over a file or folder, if any, given that its parent is read."""
        is_file = not path.endswith("/")
        if (is_file or name.startswith(".")) and secrets.is_secret_name(name):
            return secrets.SECRETS
        if reason := secrets.clutter(name):
            # A Maildir's folders, such as .Sent, only look hidden.
            is_mail = not is_file and os.path.isdir(f"{self.root}{path}cur")  # noqa: PTH112
            is_wanted = self._hidden or name in self._included_names or is_mail
            if not (reason == secrets.HIDDEN and is_wanted) or name in _VERSION_CONTROL:
                return reason
        if self._exclude and self._exclude.verdict(path):
            return "matched by --exclude"
        if is_ignored:
            return f"ignored by {IGNORE_FILE}"
        if is_file and self._include and not self._include.covers(path):
            return "not matched by --include"
        return None

    def _link_reason(self, path: str, is_folder: bool, target: str, ignored: Ignored) -> str | None:
        """The reason to pass over a link, if any. To git a link is a file, whatever it leads to."""
        name = path.rpartition("/")[2]
        if reason := self._reason(path + "/" * is_folder, name, ignored(path)):
            return reason
        *folders, last = Path(target).parts
        hidden = (part for part in folders if part.startswith("."))
        if any(map(secrets.is_secret_name, [last, *hidden])):
            return secrets.SECRETS
        return _LINK if is_folder and not self._follows_links else None


def _note_file(entry: os.DirEntry[str], path: str, listing: Listing) -> None:
    """List a regular file. A pipe or a device is left out, since opening one can wait for ever."""
    try:
        # On Windows, an entry's own status has no inode.
        status = os.stat(entry.path) if os.name == "nt" else entry.stat()
    except OSError as error:
        if os.path.lexists(entry.path) or not isinstance(error, FileNotFoundError):
            message = f"cannot read {entry.path} ({error.strerror}): check the path"
            listing.unreadable[path] = message
    else:
        if stat.S_ISREG(status.st_mode):
            listing.files[path] = status


def _globs(option: str, patterns: tuple[str, ...]) -> Globs | None:
    if not patterns:
        return None
    globs = Globs(pattern.removeprefix("./") for pattern in patterns)
    if globs.invalid:
        raise UsageError(f"{option} takes a pattern as in {IGNORE_FILE}, not {globs.invalid[0]!r}")
    return globs
