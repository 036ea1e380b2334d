"""Deciding each field's type from a sample, and converting its values to that type."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from gistdex.formats.records import notations
from gistdex.formats.records.notations import COMMA, DAY_FIRST, MONTH_FIRST, POINT, Notation
from gistdex.formats.records.values import plain
from gistdex.formats.tables.table import Table, column_key
from gistdex.limits import MOST_FIELDS

Notify = Callable[[str, str], None]
"""Called with a topic and a message. Only the first message on a topic is shown."""

_NO_VALUE = {
    "", "-", "–", "—", "?", "n/a", "na", "nan", "nat", "null", "none", "\\n", "inf", "-inf",
    "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
}  # fmt: skip
_CODE = re.compile(r"\+?[0-9 ]+")
"""Digits that are no number: a postcode such as 01234, or a telephone number."""
_STATED_POINT = partial(notations.stated_number, ".")
_STATED_COMMA = partial(notations.stated_number, ",")
_CHOICES: dict[str, tuple[Notation, ...]] = {
    "number": (_STATED_POINT, _STATED_COMMA),
    "number:point": (_STATED_POINT,),
    "number:comma": (_STATED_COMMA,),
    "date": (DAY_FIRST, MONTH_FIRST),
    "date:dmy": (DAY_FIRST,),
    "date:mdy": (MONTH_FIRST,),
    "list": (notations.separated_list,),
    "text": (notations.text,),
}
_NEARLY_ALL = 0.9
_EITHER = {"number": ("number:point", "number:comma"), "date": ("date:dmy", "date:mdy")}


class FieldTypes:
    """The types of one run's fields: as stated, else as the index knows them, else inferred."""

    def __init__(self, stated: Mapping[str, str], known: Mapping[str, str], notify: Notify) -> None:
        self.types = dict(known)
        self._stated = {column_key(name): kind for name, kind in stated.items()}
        self._spellings = {column_key(name): name for name in reversed(list(known))}
        self._notify = notify

    def spelling(self, name: str) -> str:
        """The name under which a field was first seen, so that Year and year are one field."""
        if name in self.types:  # Documents that were stored as they came can have other spellings.
            return name
        return self._spellings.setdefault(column_key(name), name)

    def known_spelling(self, name: str) -> str:
        """As `spelling`, but it does not settle the spelling of a new field."""
        return name if name in self.types else self._spellings.get(column_key(name), name)

    def keep(self, name: str, value: Any) -> Any:
        """A value of a finished document, which changes only if its type was stated."""
        if value is None:
            return None
        if stated := self._stated.get(column_key(name)):
            self.types[name] = stated.partition(":")[0]
            readings = {repr(read := notation(value)) for notation in _CHOICES[stated]}
            return read if len(readings) == 1 and read is not None else value
        is_telling = not (isinstance(value, dict) or _means_nothing(value))
        if name not in self.types and is_telling and self._has_room_for(name):
            self.types[name] = _native_type(value)
        return value

    def converter(self, name: str, sample: Sequence[Any], table: Table) -> Notation | None:
        """What converts this column of this table. `sample` holds some of its plain values.

        None while the field has no type, and the sample nothing to tell one by, such as only "".
        """
        telling = [value for value in sample if not _means_nothing(value)]
        kind = self._stated.get(column_key(name)) or self.types.get(name)
        if kind is None and all(isinstance(value, dict) for value in sample):
            return plain
        if kind is None and not (telling and self._has_room_for(name)):
            return None
        settled = kind is not None
        kind = kind or self._inferred_type(name, telling, table)
        notation = self._notation(name, kind, telling, table)
        if notation is None:
            self.types.setdefault(name, kind.partition(":")[0] if settled else "text")
            return notations.text
        self.types[name] = kind = kind.partition(":")[0]
        if table.typed and column_key(name) not in self._stated:
            self._tell_of_retyping(name, kind, telling)
        return partial(self._convert, name, kind, notation) if kind in _EITHER else notation

    def _has_room_for(self, name: str) -> bool:
        if len(self.types) >= MOST_FIELDS:
            self._notify(
                "too many fields",
                f"the index has {MOST_FIELDS:,} fields, which is the limit. Others, such as "
                f"{name}, are stored but cannot be filtered on: put varying keys into a list",
            )
        return len(self.types) < MOST_FIELDS

    def _tell_of_retyping(self, name: str, kind: str, sample: list[Any]) -> None:
        """Where a format tells strings from numbers, converting them may be a surprise."""
        if kind == "number":
            changed = (v for v in sample if isinstance(v, str) and str(POINT(v) or v) != v)
        else:
            changed = (v for v in sample if kind == "text" and type(v) in (int, float))
        if (value := next(changed, None)) is not None:
            held, other = ("numbers", "text") if kind == "number" else ("text", "number")
            stored = POINT(value) if kind == "number" else str(value)
            self._notify(
                f"retyping in {name}",
                f"{name} holds {held}, so {value!r} is stored as {stored!r}; "
                f"--type {_quoted(f'{name}={other}')} changes the type",
            )

    def _inferred_type(self, name: str, sample: list[Any], table: Table) -> str:
        """The type that nearly all of the sample has. A few cells such as "unknown" may differ."""
        if any(isinstance(value, list) for value in sample):
            return "list"
        enough = _NEARLY_ALL * len(sample)
        # Where a format has numbers and lists of its own, a string is one by its writer's choice.
        if not (table.typed and any(isinstance(value, str) for value in sample)):
            if not _misfits(sample, notations.bracketed_list):
                return "list"
            misfits = _misfits(sample, POINT, COMMA)
            if not any(_CODE.fullmatch(str(value)) for value in misfits):
                if len(sample) - len(misfits) >= enough:
                    return "number"
                if 2 * len(_misfits(sample, *_CHOICES["number"])) < len(sample):
                    self._notify(
                        f"type of {name}",
                        f"{table.name}: {name} is kept as text, since {str(misfits[0])[:40]!r} is "
                        f"not plainly a number; pass --type {_quoted(f'{name}=number')} if it is",
                    )
        dates = len(sample) - len(_misfits(sample, DAY_FIRST, MONTH_FIRST))
        return "date" if dates >= enough else "text"

    def _notation(self, name: str, kind: str, sample: list[Any], table: Table) -> Notation | None:
        """The notation that fits most of the sample. None if two do, and they disagree."""
        unasked = kind == "number" and column_key(name) not in self._stated
        choices = (POINT, COMMA) if unasked else _CHOICES[kind]
        if len(choices) == 1:
            return choices[0]
        first, second = ([notation(value) for value in sample] for notation in choices)
        if first.count(None) != second.count(None):
            return choices[second.count(None) < first.count(None)]
        doubtful = [
            value for value, one, other in zip(sample, first, second, strict=True) if one != other
        ]
        if kind == "number" and not table.decimal_comma and "," not in "".join(doubtful):
            return choices[0]
        if not doubtful:
            return partial(_agreed, *choices)
        either = " or ".join(f"--type {_quoted(f'{name}={choice}')}" for choice in _EITHER[kind])
        self._notify(
            f"notation of {name}",
            f"{table.name}: {name} is kept as text, since {doubtful[0]} can be read as a {kind} "
            f"in two ways; pass {either}",
        )
        return None

    def _convert(self, name: str, kind: str, notation: Notation, value: Any) -> Any:
        converted = notation(value)
        if converted is not None or _means_nothing(value):
            return converted
        either = " or ".join(_EITHER[kind])
        self._notify(
            f"misfit in {name}",
            f"{name} holds {kind}s, but {str(value)[:40]!r} is not plainly one and is kept as it "
            f"is; --type {_quoted(f'{name}=TYPE')} sets the type to text, {either}",
        )
        return value


def _misfits(sample: list[Any], *choices: Notation) -> list[Any]:
    """The values that the best of these notations cannot read."""
    return min(([v for v in sample if notation(v) is None] for notation in choices), key=len)


def _native_type(value: Any) -> str:
    if isinstance(value, list):
        return "list"
    if type(value) in (int, float):
        return "number"
    return "date" if notations.standard_date(value) else "text"


def _agreed(first: Notation, second: Notation, value: Any) -> Any:
    """The value's reading, where the sample did not tell two notations apart and this does."""
    readings = {first(value), second(value)} - {None}
    return readings.pop() if len(readings) == 1 else None


def _means_nothing(value: Any) -> bool:
    return isinstance(value, str) and value.casefold() in _NO_VALUE


def _quoted(option: str) -> str:
    return f'"{option}"' if " " in option else option
