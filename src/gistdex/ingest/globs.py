"""Patterns as git reads them in a .gitignore: https://git-scm.com/docs/gitignore."""

from collections.abc import Iterable

import regex

_TOKEN = regex.compile(
    r"""
    (?P<folders>(?<=^|/)\*\*+/) | (?P<rest>(?<=^|/)\*\*+$) | (?P<star>\*+) | (?P<one>\?)
    | \[(?P<negated>[!^])?+(?P<set>\]?+(?:\[:\w+:\]|\\.|[^\]])*+)\]
    | \\(?P<literal>.) | (?P<invalid>[\[\\]) | (?P<literal>.)
    """,
    regex.VERBOSE | regex.DOTALL,
)
_WILDCARDS = {"folders": "(?:.*/)?", "rest": ".+", "star": "[^/]*", "one": "[^/]"}
_SET_MEMBER = regex.compile(r"(\[:\w+:\])|\\?(.)(?:-\\?(.))?", regex.DOTALL)
_LINE = regex.compile(r"(!?)((?:\\.|.)*?) *", regex.DOTALL)


class Globs:
    """A list of patterns, of which the last that matches decides. Paths use ``/``."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.invalid: list[str] = []
        """The lines that are no patterns. As in git, they match nothing."""
        self._is_negated: list[bool] = []
        alternatives: tuple[list[str], list[str]] = [], []
        for line in lines:
            mark, glob = _LINE.fullmatch(_as_bytes(line)).groups()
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
        # A pattern with no slash matches a name at any depth, and others match whole paths.
        self._of_names, self._of_paths = (
            regex.compile("|".join(own) or "(?!)", regex.DOTALL | regex.ASCII)
            for own in alternatives
        )

    def __bool__(self) -> bool:
        return bool(self._is_negated)

    def verdict(self, path: str) -> bool | None:
        """Whether this path itself is matched, or None if no pattern speaks of it.

        The path of a folder ends with a slash.
        """
        path = _as_bytes(path)
        by_name = self._of_names.fullmatch(path, path.rfind("/", 0, -1) + 1)
        matches = filter(None, (by_name, self._of_paths.fullmatch(path)))
        last = max((int(match.lastgroup[1:]) for match in matches), default=None)
        return None if last is None else not self._is_negated[last]

    def covers(self, path: str) -> bool:
        """Whether the path is matched, or else the nearest folder above it that a pattern names."""
        while path:
            if (verdict := self.verdict(path)) is not None:
                return verdict
            path = path[: path.rfind("/", 0, -1) + 1]
        return False


def _as_bytes(text: str) -> str:
    """A character for each byte, since git matches bytes."""
    return text if text.isascii() else text.encode(errors="surrogateescape").decode("latin-1")


def _translated(glob: str) -> str | None:
    parts = []
    for token in _TOKEN.finditer(glob):
        if token.lastgroup == "invalid":
            return None
        if token.lastgroup == "set":
            parts.append(_set(token["set"], bool(token["negated"])))
        else:
            parts.append(_WILDCARDS.get(token.lastgroup) or regex.escape(token["literal"]))
    try:
        return regex.compile("".join(parts)).pattern
    except regex.error:  # as for [[:nonsense:]]
        return None


def _set(members: str, is_negated: bool) -> str:
    parts = (
        named or regex.escape(first) + (f"-{regex.escape(last)}" if last > first else "")
        for named, first, last in _SET_MEMBER.findall(members)
    )
    return f"(?!/)[{'^' * is_negated}{''.join(parts)}]"
