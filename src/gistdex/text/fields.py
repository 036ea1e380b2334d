"""Which of a document's fields are searched by keywords, and how much each counts."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from gistdex.document import Document
from gistdex.errors import UsageError

ID, TITLE, TEXT, LABELS = "id", "title", "text", "labels"
OTHERS = "*"
"""Stands for the id and for all the text and list fields that are not named."""
USUAL_WEIGHT = 0.4

# Labels are what a search is often judged by, and the others hold the ids of other documents.
_ONLY_IF_NAMED = {TITLE, LABELS, "links", "message_id", "in_reply_to", "thread", "container"}
_NAMES_IN_MAIL = {"from": "from_name", "to": "to_names", "cc": "cc_names"}
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?")


def fields_meant(path: str) -> tuple[str, ...]:
    """The fields that ``path:word`` looks in. Mail keeps people's names beside their addresses."""
    return (path, _NAMES_IN_MAIL[path]) if path in _NAMES_IN_MAIL else (path,)


@dataclass(frozen=True, eq=False)
class SearchedFields:
    """The weight of each searched field. A word in the text has the weight 1."""

    weights: Mapping[str, float] = field(default_factory=lambda: {OTHERS: USUAL_WEIGHT})

    @classmethod
    def parse(cls, given: str | Iterable[str]) -> Self:
        """From ``FIELD`` or ``FIELD^WEIGHT``. The title and the text are always searched.

        Other fields that are not named are not searched, unless ``*`` is among the names.
        """
        weights = {}
        for one in [given] if isinstance(given, str) else given:
            name, caret, number = one.rpartition("^") if "^" in one else (one, "", "")
            name = name.strip()
            weight = _number(number) if caret else 1.0 if name in (TITLE, TEXT) else USUAL_WEIGHT
            if not (name and 0 <= weight < math.inf):
                raise UsageError(
                    f"--search takes a field and a weight, such as tags^2, not {one!r}"
                )
            if (name == TEXT and weight != 1) or (name == TITLE and weight < 1):
                raise UsageError(
                    f"--search {one}: weights are relative to the text, which always has 1, and "
                    "the title has at least that: change the weights of the other fields"
                )
            weights[name] = weight
        return cls(weights)

    def weight(self, path: str) -> float:
        """A field's weight, or 0 if it is not searched. The title's is on top of the text's."""
        if path == TITLE:
            return self.weights.get(TITLE, 1) - 1
        if path in self.weights:
            return 0 if path == TEXT else self.weights[path]
        while "." in path:  # A field inside an object has the object's weight.
            if (path := path.rpartition(".")[0]) in self.weights:
                return self.weights[path]
        return 0 if path in _ONLY_IF_NAMED else self.weights.get(OTHERS, 0)

    @property
    def choice(self) -> dict[str, bool]:
        """Which fields are named, and whether to search them. New weights need no new analysis."""
        return {path: bool(self.weight(path)) for path in self.weights if path != TEXT}

    def values(self, document: Document) -> list[tuple[str, str]]:
        """The path and the text of each searched value. Those of one list follow each other."""
        found = [(ID, document.id)] if self.weight(ID) else []
        for name, value in document.fields.items():
            if name not in document.derived or name in self.weights:
                self._collect(name, value, found)
        if TITLE in self.weights or LABELS in self.weights:
            self._collect(TITLE, document.title, found)
            self._collect(LABELS, document.labels, found)
        return found

    def _collect(self, path: str, value: Any, found: list[tuple[str, str]]) -> None:
        """Add the searched values at and under a path. Numbers and dates count only if named."""
        if isinstance(value, str):
            if self.weight(path) and (path in self.weights or not _DATE.fullmatch(value)):
                found.append((path, value))
        elif isinstance(value, (list, tuple)):
            for item in value:
                self._collect(path, item, found)
        elif isinstance(value, Mapping):
            for name, item in value.items():
                self._collect(f"{path}.{name}", item, found)
        elif value is not None and path in self.weights and self.weight(path):
            found.append((path, str(value)))


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
