"""What it means to compare a field with a value."""

import math
import re
from typing import NamedTuple

from gistdex.store.conditions import AnyOf, Condition, OneOf, Within
from gistdex.store.inverted.field_terms import (
    BOOLEAN,
    DATE,
    END,
    NUMBER,
    OBJECT,
    PRESENT,
    TEXT,
    number_key,
    path_key,
    seconds_of,
    text_key,
)

Value = str | float | bool

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(0[1-9]|1[0-2]))?", re.ASCII)
_DAY = 86_400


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
        found.append(_exactly(TEXT, text_key(value)))
    else:
        found.append(_exactly(NUMBER, number_key(value)))
    if period := _period(str(value)):
        found.append(Stretch(DATE, *map(number_key, period)))
    return found


def equal(path: str, values: list[Value]) -> Condition:
    key, found = path_key(path), [stretch for value in values for stretch in stretches(value)]
    exact = OneOf(frozenset(key + s.kind + s.low for s in found if s.kind != DATE))
    periods = [Within(key + DATE, s.low, s.high) for s in found if s.kind == DATE]
    return AnyOf((exact, *periods)) if periods else exact


def ordered(path: str, operator: str, value: Value) -> Condition:
    def side(stretch: Stretch) -> Within:
        bound = stretch.low if operator in ("<", ">=") else stretch.high
        low, high = ("", bound) if operator.startswith("<") else (bound, END)
        return Within(path_key(path) + stretch.kind, low, high)

    return AnyOf(tuple(map(side, stretches(value))))


def between(path: str, first: Value, last: Value) -> Condition:
    ends = {stretch.kind: stretch.high for stretch in stretches(last)}
    key = path_key(path)
    return AnyOf(
        tuple(Within(key + s.kind, s.low, ends[s.kind]) for s in stretches(first) if s.kind in ends)
    )


def present(path: str) -> Condition:
    kinds = NUMBER, DATE, TEXT, BOOLEAN, OBJECT
    return OneOf(frozenset(PRESENT + path_key(path) + kind for kind in kinds))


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
