"""What it means to compare a field with a value."""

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
    DAY,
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

_PERIOD = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2])(-\d\d)?)?", re.ASCII)
_NEXT = "\0"
"""Added to a text, it gives the text that sorts next."""


class Stretch(NamedTuple):
    """The keys of one kind that equal a value: `low` <= key < `high`."""

    kind: str
    low: str
    high: str

    @property
    def value_kind(self) -> str:
        """What a field must hold to have such keys."""
        return DATE if self.kind == DAY else self.kind


def stretches(value: Value) -> list[Stretch]:
    """A year, a month or a day equals each date that states it, in whatever time zone."""
    found = []
    if isinstance(value, bool):
        found.append(_exactly(BOOLEAN, str(int(value))))
    elif isinstance(value, str):
        found.append(_exactly(TEXT, text_key(normalize("NFC", value))))
    else:
        found.append(_exactly(NUMBER, number_key(value)))
    period, seconds = _PERIOD.fullmatch(text := str(value)), seconds_of(text)
    if period and (seconds is not None or not period[1]):
        found.append(Stretch(DAY, digits := text.replace("-", ""), digits + END))
    elif seconds is not None:
        found.append(Stretch(DATE, number_key(seconds), number_key(seconds) + END))
    return found


def equal(path: str, values: list[Value], kinds: Container[str] | None = None) -> Condition:
    """`kinds` are those that the field holds, if that is known."""
    key, found = path_key(path), [stretch for value in values for stretch in stretches(value)]
    exact = OneOf(frozenset(key + s.kind + s.low for s in found if s.value_kind != DATE))
    if kinds is not None and DATE not in kinds:
        return exact
    periods = [Within(key + s.kind, s.low, s.high) for s in found if s.value_kind == DATE]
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
        starts = {s.kind: s.low for s in stretches(first)}
        if {DAY, DATE} <= {*starts, *ends}:  # One end is a day, and the other a moment.
            return AllOf((self.ordered(">=", first), self.ordered("<=", last)))
        return AnyOf(tuple(Within(key + k, starts[k], ends[k]) for k in starts if k in ends))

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
