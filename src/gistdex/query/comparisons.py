"""What it means to compare a field with a value."""

import math
import re
from collections.abc import Container
from typing import NamedTuple
from unicodedata import normalize

from gistdex.engine.conditions import (
    AllOf,
    AnyOf,
    Attribute,
    AttributeText,
    Between,
    Condition,
    Equals,
    FieldText,
    Not,
    OneOf,
    TextPredicate,
    Within,
)
from gistdex.text.values import (
    BOOLEAN,
    DATE,
    END,
    NUMBER,
    OBJECT,
    TEXT,
    number_key,
    path_key,
    presence_term,
    seconds_of,
    text_key,
)

Value = str | float | bool

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?", re.ASCII)
_DAY = 86_400
_NEXT = "\0"
"""Added to a text, it gives the text that sorts next."""


class Stretch(NamedTuple):
    """The keys of one kind that equal a value: `low` <= key < `high`."""

    kind: str
    low: str
    high: str


def stretches(value: Value) -> list[Stretch]:
    """A year, a month or a day equals each of its moments."""
    found = []
    if isinstance(value, bool):
        found.append(_exactly(BOOLEAN, str(int(value))))
    elif isinstance(value, str):
        found.append(_exactly(TEXT, text_key(normalize("NFC", value))))
    else:
        found.append(_exactly(NUMBER, number_key(value)))
    if period := _period(str(value)):
        found.append(Stretch(DATE, *map(number_key, period)))
    return found


def equal(path: str, values: list[Value], kinds: Container[str] | None = None) -> Condition:
    """`kinds` are those that the field holds, if that is known."""
    key, found = path_key(path), [stretch for value in values for stretch in stretches(value)]
    exact = OneOf(frozenset(key + s.kind + s.low for s in found if s.kind != DATE))
    if kinds is not None and DATE not in kinds:
        return exact
    periods = [Within(key + DATE, s.low, s.high) for s in found if s.kind == DATE]
    return AnyOf((exact, *periods)) if periods else exact


class FieldComparisons(NamedTuple):
    path: str
    kinds: frozenset[str] | None = None
    """The kinds of value that it holds. None if it may yet get others."""

    def equal(self, values: list[Value]) -> Condition:
        return equal(self.path, values, self.kinds)

    def ordered(self, operator: str, value: Value) -> Condition:
        def side(stretch: Stretch) -> Within:
            bound = stretch.low if operator in ("<", ">=") else stretch.high
            low, high = ("", bound) if operator.startswith("<") else (bound, END)
            return Within(path_key(self.path) + stretch.kind, low, high)

        return AnyOf(tuple(map(side, stretches(value))))

    def between(self, first: Value, last: Value) -> Condition:
        ends, key = {s.kind: s.high for s in stretches(last)}, path_key(self.path)
        starts = [stretch for stretch in stretches(first) if stretch.kind in ends]
        return AnyOf(tuple(Within(key + s.kind, s.low, ends[s.kind]) for s in starts))

    def passing(self, predicate: TextPredicate) -> Condition:
        return FieldText(self.path, predicate)

    def present(self) -> Condition:
        kinds = NUMBER, DATE, TEXT, BOOLEAN, OBJECT
        return OneOf(frozenset(presence_term(self.path, kind) for kind in kinds))

    def otherwise(self, condition: Condition) -> Condition:
        """A missing value matches no comparison, not even a negative one."""
        return AllOf((self.present(), Not(condition)))


class AttributeComparisons(NamedTuple):
    """The id and the title are texts. A number equals its digits, as it does in a source."""

    path: Attribute
    kinds: frozenset[str] = frozenset([TEXT])

    def equal(self, values: list[Value]) -> Condition:
        return self.passing(Equals(frozenset(filter(None, map(_text, values)))))

    def ordered(self, operator: str, value: Value) -> Condition:
        bound = _text(value) + ("" if operator in ("<", ">=") else _NEXT)
        return self.passing(Between("", bound) if operator.startswith("<") else Between(bound))

    def between(self, first: Value, last: Value) -> Condition:
        return self.passing(Between(_text(first), _text(last) + _NEXT))

    def passing(self, predicate: TextPredicate) -> Condition:
        return AttributeText(self.path, predicate)

    def present(self) -> Condition:
        return AllOf(()) if self.path == "id" else self.passing(Between())

    def otherwise(self, condition: Condition) -> Condition:
        return AllOf((self.present(), Not(condition)))


Comparisons = FieldComparisons | AttributeComparisons


def _text(value: Value) -> str:
    return normalize("NFC", str(value))


def _exactly(kind: str, key: str) -> Stretch:
    return Stretch(kind, key, key + "0")  # No key sorts between these two.


def _period(text: str) -> tuple[float, float] | None:
    if match := _YEAR_OR_MONTH.fullmatch(text):
        year, month = int(match[1]), int(match[2] or 1)
        next_year, next_month = divmod(12 * year + month - 1 + (1 if match[2] else 12), 12)
        start = seconds_of(f"{year:04}-{month:02}-01")
        end = seconds_of(f"{next_year:04}-{next_month + 1:02}-01")
        return None if start is None else (start, math.inf if end is None else end)
    if (start := seconds_of(text)) is None:
        return None
    whole_day = len(text) == len("2000-01-01")
    return start, start + _DAY if whole_day else math.nextafter(start, math.inf)
