"""Choosing the files of a folder."""

# ruff: noqa: PTH110, PTH112, PTH113 (unlike those of pathlib, these tests raise no PermissionError)

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from gistdex.errors import UsageError
from gistdex.ingest.origins import Input, is_special, origin_of

_CLUTTER = ("~$", "__pycache__", "__MACOSX", "node_modules")
_INDEX_FILE = "store.sqlite"
IGNORE_FILE = ".gitignore"


class PassedOver(NamedTuple):
    """A file or folder that was not read, which is no error."""

    name: str
    reason: str


class Unreadable(NamedTuple):
    origin: str
    """That of a file, or of a folder that could not be listed."""
    message: str


class _Rules(NamedTuple):
    """The patterns of one .gitignore, and how to make a path relative to its folder."""

    patterns: GitIgnoreSpec
    cut: int = 0
    lead: str = ""

    def verdict(self, path: str) -> bool | None:
        return self.patterns.check_file(self.lead + path[self.cut :]).include


class Folder:
    """Paths are relative to the folder and use ``/``. Those of folders end with one."""

    def __init__(self, source: Input, edition: int) -> None:
        self._source, self._edition = source, edition
        self._root = os.fspath(source.path).rstrip(os.sep) + os.sep
        self._ignore = edition > 1 if source.ignore is None else source.ignore
        self._include = _patterns("--include", source.include)
        self._exclude = _patterns("--exclude", source.exclude)
        self._hidden_included = {
            part for glob in source.include for part in glob.split("/") if part.startswith(".")
        }
        self._rules: dict[str, list[_Rules]] = {}
        self._visited: set[str] = set()

    def path(self, relative: str) -> str:
        return self._root + relative

    def files(self) -> Iterator[str | PassedOver | Unreadable]:
        """In order. A link to a folder is followed, unless that folder has been visited."""
        for start in self._source.only:
            if start and not (os.path.lexists(self.path(start)) and self.admits(start)):
                continue
            if os.path.isdir(self.path(start)):
                yield from self._walk(start and start + "/")
            elif not self._reason(start) and not is_special(self.path(start)):
                yield start

    def admits(self, relative: str) -> bool:
        """Whether a file or folder at this path could be read. It need not exist."""
        *folders, name = relative.split("/")
        above = ""
        for folder in folders:
            if self._reason(above := f"{above}{folder}/"):
                return False
        if os.path.lexists(path := self.path(relative)):
            return not self._reason(relative + "/" * os.path.isdir(path))
        return not (self._reason(above + name) and self._reason(f"{above}{name}/"))

    def _walk(self, start: str) -> Iterator[str | PassedOver | Unreadable]:
        waiting = [start]
        while waiting:
            folder = waiting.pop()
            if (real := os.path.realpath(self.path(folder))) in self._visited:
                continue
            self._visited.add(real)
            try:
                with os.scandir(self.path(folder)) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                message = f"cannot list {error.filename} ({error.strerror}): check its permissions"
                yield Unreadable(origin_of(self._source.name, folder), message)
                continue
            if not folder and any(entry.name == _INDEX_FILE for entry in entries):
                continue
            below = []
            for entry in entries:
                is_folder = _is_folder(entry)
                relative = folder + entry.name + "/" * is_folder
                if reason := self._reason(relative):
                    yield PassedOver(self.path(relative), reason)
                elif is_folder:
                    below.append((entry.is_symlink(), entry.name, relative))
                elif entry.is_file(follow_symlinks=False) or not is_special(entry.path):
                    yield relative
            waiting += [relative for _, _, relative in sorted(below, reverse=True)]

    def _reason(self, relative: str) -> str | None:
        """Why to pass over it, if the folder that it is in is read."""
        is_folder = relative.endswith("/")
        above, slash, name = relative.rstrip("/").rpartition("/")
        if name not in self._hidden_included and (reason := clutter(name)):
            return reason
        if self._exclude and self._exclude.match_file(relative):
            return "matched by --exclude"
        if self._ignore:
            verdicts = (rules.verdict(relative) for rules in self._rules_in(above + slash))
            if next((verdict for verdict in verdicts if verdict is not None), False):
                return f"ignored by {IGNORE_FILE}"
        if not is_folder:
            is_included = not self._include or self._include.match_file(relative)
            return None if is_included else "not matched by --include"
        if os.path.exists(self.path(relative + _INDEX_FILE)):
            return "an index"
        if self._edition > 1 and os.path.exists(self.path(relative + "pyvenv.cfg")):
            return "a virtual environment"
        return None

    def _rules_in(self, folder: str) -> list[_Rules]:
        """Those that hold for the folder's entries, the nearest first."""
        if folder not in self._rules:
            above, slash, _ = folder.rstrip("/").rpartition("/")
            outer = self._rules_in(above + slash) if folder else self._rules_above()
            own = _read_rules(Path(self.path(folder)), cut=len(folder))
            self._rules[folder] = own + outer
        return self._rules[folder]

    def _rules_above(self) -> list[_Rules]:
        """Those of the repository that the folder is part of."""
        root = Path(self._root).resolve()
        rules: list[_Rules] = []
        for folder in [root, *root.parents]:
            if folder != root:
                rules += _read_rules(folder, lead=root.relative_to(folder).as_posix() + "/")
            if os.path.exists(folder / ".git"):
                # Whoever names a folder that git ignores, such as built pages, wants it read.
                return [] if any(one.verdict("") for one in rules) else rules
        return []


def clutter(name: str) -> str | None:
    """Why a file or folder of this name holds no documents, if it does not."""
    if name.startswith("."):
        return "hidden"
    return "kept by a program for its own use" if name.startswith(_CLUTTER) else None


def _patterns(option: str, globs: tuple[str, ...]) -> GitIgnoreSpec | None:
    try:
        lines = [glob.removeprefix("./") for glob in globs]
        return GitIgnoreSpec.from_lines(lines) if lines else None
    except ValueError as error:
        raise UsageError(f"{option} takes a pattern as in {IGNORE_FILE}: {error}") from error


def _read_rules(folder: Path, cut: int = 0, lead: str = "") -> list[_Rules]:
    rules = []
    for path in folder / IGNORE_FILE, folder / ".git" / "info" / "exclude":
        if os.path.isfile(path):
            with suppress(OSError):
                lines = path.read_text("utf-8-sig", "surrogateescape").splitlines()
                rules.append(_Rules(GitIgnoreSpec.from_lines(filter(_is_valid, lines)), cut, lead))
    return rules


def _is_valid(line: str) -> bool:
    """git passes over a pattern that it cannot read."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # as for a link to itself, which is reported when it is opened
        return False
