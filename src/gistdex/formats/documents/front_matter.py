"""The YAML or TOML at the top of a Markdown file, with each value as it was written.

YAML's own rules would make ``NO`` false, ``1.10`` 1.1, ``01234`` 668 and ``12:30`` 750.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from gistdex.formats.records.notations import DAY_FIRST
from gistdex.formats.tables.jsonrows import too_deep
from gistdex.limits import DEEPEST_NESTING

_YAML = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TOML = re.compile(r"\s*\+\+\+[ \t]*\n(.*?\n)??\+\+\+[ \t]*(?:\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^([\w-]+):(?=\s)(.*(?:\n(?:[ \t#-].*)?(?=\n))*)", re.MULTILINE)
_NUMBER = re.compile(r"-?[0-9]{1,17}(\.[0-9]{1,17})?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d.*")
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


def split_front_matter(source: str, place: str) -> tuple[dict[str, Any], int]:
    """Its fields, and where the rest starts. What is not a mapping stays part of the text."""
    if match := _TOML.match(source):
        try:
            with suppress(ValueError):
                return tomllib.loads(match[1] or "", parse_float=_scalar), match.end()
        except RecursionError:
            raise too_deep(f"the front matter of {place}") from None
    elif match := _YAML.match(source):
        try:
            fields = _loaded(match[1] or "{}", place)
        except yaml.YAMLError:
            fields = _entry_by_entry(match[1], place)
        if isinstance(fields, dict):
            return fields, match.end()
    return {}, 0


def _entry_by_entry(block: str, place: str) -> dict[str, Any] | None:
    """People write ``title: Pumps: a guide``, which is not YAML, and mean it as it stands."""
    if _ENTRY.sub("", block).strip():
        return None
    fields: dict[str, Any] = {}
    for entry in _ENTRY.finditer(block):
        try:
            fields |= _loaded(entry[0], place)
        except yaml.YAMLError:
            fields[entry[1]] = " ".join(entry[2].split())
    return fields


def _loaded(block: str, place: str) -> Any:
    events = yaml.parse(block, yaml.CBaseLoader)
    scalars: dict[str | None, Any] = {}

    def values(depth: int) -> Iterator[Any]:
        """Up to the end of the list or mapping that is open."""
        if depth > DEEPEST_NESTING:
            raise too_deep(f"the front matter of {place}")
        for event in events:
            if isinstance(event, yaml.ScalarEvent):
                value = scalars[event.anchor] = event.value if event.style else _scalar(event.value)
                yield value
            elif isinstance(event, yaml.AliasEvent):
                # Only short values are repeated, since a few aliases can stand for billions.
                value = scalars.get(str(event.anchor))
                yield value if value is not None and len(str(value)) < 200 else f"*{event.anchor}"
            elif isinstance(event, yaml.SequenceStartEvent):
                yield list(values(depth + 1))
            elif isinstance(event, yaml.MappingStartEvent):
                items = list(values(depth + 1))
                yield dict(zip(map(str, items[::2]), items[1::2], strict=True))
            elif isinstance(event, yaml.CollectionEndEvent):
                return

    return next(values(0), None)


def _scalar(written: str) -> Any:
    """A number only if it would be written the same way again."""
    if match := _NUMBER.fullmatch(written):
        number = float(written) if match[1] else int(written)
        return number if str(number) == written else written
    if _TIME.fullmatch(written):
        return DAY_FIRST(written.replace(" +", "+").replace(" -", "-")) or written
    return _WORDS.get(written.lower(), written)
