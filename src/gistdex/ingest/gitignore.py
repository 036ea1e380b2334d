"""Which files of a folder git ignores.

In a repository git itself is asked, because its answer also depends on which files are tracked and
on the user's settings. Elsewhere, or where git is absent or refuses, the ignore files are read.
"""

# ruff: noqa: PTH110, PTH111 (os.path raises no PermissionError, and is quicker)

import os
import re
import subprocess
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL
from typing import NamedTuple

from gistdex._util.patterns import lazy_re, lazy_regex

IGNORE_FILE = ".gitignore"

# A repository's settings can name a program to watch its files, and reading must not run that.
_GIT = "git", "-c", "core.fsmonitor=false"
# A hook that runs gistdex passes these on, and they would point git at the hook's repository.
_OF_A_HOOK = "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"


class _IgnoreFile(NamedTuple):
    """An ignore file's patterns. ``lead + path[cut:]`` makes a path relative to its folder."""

    globs: "Globs"
    cut: int = 0
    lead: str = ""


class Ignored(NamedTuple):
    """The rules in one folder. Paths are relative to the source. A folder's ends with ``/``."""

    listed: frozenset[str] | None = None
    """Git's answer: the files that it does not ignore, and the folders above them."""
    files: tuple[_IgnoreFile, ...] = ()
    """Where git gave no answer, the ignore files that apply, the nearest first."""

    def __call__(self, path: str) -> bool:
        if self.listed is not None:
            # On macOS, git composes the accents that the file system keeps apart.
            return path not in self.listed and unicodedata.normalize("NFC", path) not in self.listed
        for globs, cut, lead in self.files:
            if (verdict := globs.verdict(lead + path[cut:])) is not None:
                return verdict
        return False

    def within(self, root: str, folder: str, names: set[str]) -> "Ignored":
        """The rules in a folder below this one, given the names of its entries."""
        ignored = self
        if ".git" in names:
            if (listed := _ask_git(root, folder)) is not None:
                return Ignored(listed)
            ignored = Ignored(files=_of_repository(Path(root + folder), cut=len(folder)))
        if ignored.listed is None and IGNORE_FILE in names:
            own = _read(Path(root + folder, IGNORE_FILE), cut=len(folder))
            return Ignored(files=(*own, *ignored.files))
        return ignored


def ignored_above(root: str) -> Ignored:
    """The rules that a repository around the source's folder sets for it."""
    folder = Path(root).resolve()
    top = next((p for p in [folder, *folder.parents] if os.path.exists(p / ".git")), folder)
    if top == folder:
        return Ignored()
    ignored, above, is_left_out = Ignored(files=_of_repository(top)), "", False
    for name in folder.relative_to(top).parts:
        own = _read(top / above / IGNORE_FILE, cut=len(above))
        ignored, above = Ignored(files=(*own, *ignored.files)), f"{above}{name}/"
        is_left_out |= ignored(above)
    ignored = Ignored(files=tuple(_IgnoreFile(f.globs, 0, above[f.cut :]) for f in ignored.files))
    listed = _ask_git(root, "")
    # Whoever names a folder that git ignores, such as one of built pages, wants it read. The rules
    # for its files still hold, unless one such as * would leave nothing of it.
    if is_left_out or _git(str(top), "check-ignore", "-q", "--no-index", f"./{above[:-1]}") == b"":
        if not ignored("\0"):
            return ignored
        return Ignored(listed or None)
    return ignored if listed is None else Ignored(listed)


def _ask_git(root: str, folder: str) -> frozenset[str] | None:
    output = _git(root + folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if output is None:
        return None
    paths = [folder + path for path in os.fsdecode(output).split("\0")[:-1]]
    listed = set(paths)
    above = {path[: path.rfind("/") + 1] for path in paths}
    while above := above - listed:
        listed |= above
        above = {path[: path.rfind("/", 0, -1) + 1] for path in above}
    return frozenset(listed)


def _git(folder: str, *arguments: str) -> bytes | None:
    """Git's output, or None if it is not installed or does not succeed."""
    environment = {k: v for k, v in os.environ.items() if k not in _OF_A_HOOK}
    with suppress(OSError, subprocess.CalledProcessError):
        command = [*_GIT, "-C", folder, *arguments]
        return subprocess.check_output(command, stdin=DEVNULL, stderr=DEVNULL, env=environment)
    return None


def _of_repository(top: Path, cut: int = 0) -> tuple[_IgnoreFile, ...]:
    """The repository's own list, and the user's where git looks for it by default."""
    settings = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return (*_read(top / ".git/info/exclude", cut), *_read(Path(settings, "git/ignore"), cut))


def _read(path: Path, cut: int) -> tuple[_IgnoreFile, ...]:
    with suppress(OSError):
        if path.is_file():
            lines = path.read_text("utf-8-sig", "surrogateescape").split("\n")
            return (_IgnoreFile(Globs(lines), cut),)
    return ()


# Patterns as git reads them in a .gitignore: https://git-scm.com/docs/gitignore.


_TOKEN = lazy_regex(
    r"""(?xs)
    (?P<folders>(?<=^|/)\*\*+/) | (?P<rest>(?<=^|/)\*\*+$) | (?P<star>\*+) | (?P<one>\?)
    | \[(?P<negated>[!^])?+(?P<set>\]?+(?:\[:\w+:\]|\\.|[^\]])*+)\]
    | \\(?P<literal>.) | (?P<invalid>[\[\\]) | (?P<literal>.)
    """
)
_WILDCARDS = {"folders": "(?:.*/)?", "rest": ".+", "star": "[^/]*", "one": "[^/]"}
_SET_MEMBER = lazy_re(r"(?s)(\[:\w+:\])|\\?(.)(?:-\\?(.))?")
_PLAIN_ENDING = lazy_re(r"[A-Za-z0-9._~-]{0,20}\Z")
_LINE = lazy_re(r"(?s)(!?)((?:\\.|.)*?) *\Z")


class Globs:
    """A list of patterns, of which the last that matches decides. Paths use ``/``."""

    def __init__(self, lines: Iterable[str]) -> None:
        import regex

        self.invalid: list[str] = []
        """The lines that are no patterns. As in git, they match nothing."""
        self._is_negated: list[bool] = []
        alternatives: tuple[list[str], list[str]] = [], []
        endings = set()
        for line in lines:
            mark, glob = _LINE.findall(_as_bytes(line))[0]
            if not glob.strip("/") or line.startswith("#"):
                continue
            ending = "/" if glob.endswith("/") else "/?"
            glob = glob.removesuffix("/")
            if (pattern := _translated(glob.removeprefix("/"))) is None:
                self.invalid.append(line)
                continue
            name = f"n{len(self._is_negated)}"
            alternatives["/" in glob].insert(0, f"(?:{pattern})(?<!/){ending}(?P<{name}>)")
            self._is_negated.append(bool(mark))
            endings.add("/" if ending == "/" else _PLAIN_ENDING.findall(glob)[0])
        # A pattern with no slash matches a name at any depth, and others match whole paths.
        self._of_names, self._of_paths = (
            regex.compile("|".join(own) or "(?!)", regex.DOTALL | regex.ASCII)
            for own in alternatives
        )
        self._endings = ("/", *endings)
        """Every path that a pattern matches has one of these, and most files have none."""

    def __bool__(self) -> bool:
        return bool(self._is_negated)

    def verdict(self, path: str) -> bool | None:
        """Whether this path itself is matched, or None if no pattern speaks of it.

        The path of a folder ends with a slash.
        """
        if not path.endswith(self._endings):
            return None
        path = _as_bytes(path)
        by_name = self._of_names.fullmatch(path, path.rfind("/", 0, -1) + 1)
        by_path = self._of_paths.fullmatch(path)
        if not (by_name or by_path):
            return None
        return not self._is_negated[max(int(m.lastgroup[1:]) for m in (by_name, by_path) if m)]

    def covers(self, path: str) -> bool:
        """Whether the path is matched, or else the nearest folder above it that a pattern names."""
        verdicts = map(self.verdict, filter(None, with_folders(path)))
        return next((verdict for verdict in verdicts if verdict is not None), False)


def with_folders(path: str) -> Iterator[str]:
    """The path, and then each folder above it with a final slash. The last is the empty path."""
    yield path
    while path:
        yield (path := path[: path.rfind("/", 0, -1) + 1])


def _as_bytes(text: str) -> str:
    """A character for each byte, since git matches bytes."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _translated(glob: str) -> str | None:
    import regex

    parts = []
    for token in _TOKEN.finditer(glob):
        if token.lastgroup == "invalid":
            return None
        if token.lastgroup == "set":
            parts.append(_set(token["set"], bool(token["negated"])))
        else:
            parts.append(_WILDCARDS.get(token.lastgroup or "") or regex.escape(token["literal"]))
    try:
        return regex.compile("".join(parts)).pattern
    except regex.error:  # as for [[:nonsense:]]
        return None


def _set(members: str, is_negated: bool) -> str:
    parts = (
        named or re.escape(first) + (f"-{re.escape(last)}" if last > first else "")
        for named, first, last in _SET_MEMBER.findall(members)
    )
    return f"(?!/)[{'^' * is_negated}{''.join(parts)}]"
