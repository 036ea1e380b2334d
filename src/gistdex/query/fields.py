"""The fields that an index has, and what it means to compare one with a value."""

import re
from collections.abc import Container, Iterable
from typing import NamedTuple
from unicodedata import normalize

from gistdex.engine.conditions import (
    ATTRIBUTES,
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
    all_of,
)
from gistdex.engine.plan import Kind, Lookup
from gistdex.errors import UsageError
from gistdex.store.reader import Reader
from gistdex.text.folding import canonical_forms
from gistdex.text.values import (
    BOOLEAN,
    DATE,
    DAY,
    END,
    LABELS,
    NUMBER,
    OBJECT,
    PRESENT,
    SCALARS,
    TEXT,
    number_key,
    path_and_kind,
    path_key,
    presence_term,
    seconds_of,
    text_key,
)

Value = str | float | bool

_PERIOD = re.compile(r"\d{4}(?:-(?:0[1-9]|1[0-2])(-\d\d)?)?", re.ASCII)
_NEXT = "\0"
"""Added to a text, it gives the text that sorts next."""
SUBJECT = "subject"
"""What mail calls a title."""
_MOST_LISTED, _MOST_COUNTED = 12, 100
_MOST_FIELDS = 10_000
"""Objects that are keyed by ids have a field for each. Only the commonest are listed."""


class KeyRange(NamedTuple):
    """The keys of one kind that equal a value: `low` <= key < `high`."""

    kind: str
    low: str
    high: str

    @property
    def value_kind(self) -> str:
        """What a field must hold to have such keys."""
        return DATE if self.kind == DAY else self.kind


def key_ranges(value: Value) -> list[KeyRange]:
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
        found.append(KeyRange(DAY, digits := text.replace("-", ""), digits + END))
    elif seconds is not None:
        found.append(KeyRange(DATE, number_key(seconds), number_key(seconds) + END))
    return found


def equal(path: str, values: list[Value], kinds: Container[str] | None = None) -> Condition:
    """`kinds` are those that the field holds, if that is known."""
    key, found = path_key(path), [keys for value in values for keys in key_ranges(value)]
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
        def side(keys: KeyRange) -> Within:
            bound = keys.low if operator in ("<", ">=") else keys.high
            low, high = ("", bound) if operator.startswith("<") else (bound, END)
            return Within(path_key(self.path) + keys.kind, low, high)

        return AnyOf(tuple(map(side, key_ranges(value))))

    def between(self, first: Value, last: Value) -> Condition:
        ends, key = {s.kind: s.high for s in key_ranges(last)}, path_key(self.path)
        starts = {s.kind: s.low for s in key_ranges(first)}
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


def _exactly(kind: str, key: str) -> KeyRange:
    return KeyRange(kind, key, key + "0")  # No key sorts between these two.


class Fields:
    """Unless `strict`, a name may be one that no document has had yet.

    In place of an unknown name, only the fields of documents that meet `visible` are suggested.
    """

    def __init__(
        self, reader: Reader, visible: Condition | None = None, *, strict: bool = True
    ) -> None:
        self._reader, self._strict = reader, strict
        self.visible = visible

    def path(self, name: str) -> str:
        """Labels also answer to `label`, and to the name of the column that they came from."""
        for form in name, *sorted(canonical_forms(name) - {name}):
            if self.kinds(form):
                return form
        settings = self._reader.settings
        column = settings.reading.get("label") or LABELS
        if name.casefold() in (LABELS, "label", column.casefold()):
            return LABELS
        declared = {} if self._reader.scope else settings.types
        if name in declared:
            return name
        known = {*self.kinds_by_path(), *declared}
        if spelled := [other for other in known if other.casefold() == name.casefold()]:
            return min(spelled)
        if not self._strict or not self._reader.totals.documents:
            return name
        if attribute := self.attribute(name):
            raise UsageError(
                f"the {attribute} is not a field: it serves only in where, sort and collapse"
            )
        raise self.unknown("field", name, known)

    def unknown(self, noun: str, name: str, known: Iterable[str]) -> UsageError:
        if self.visible is None:
            return unknown_name(noun, name, known)
        from difflib import get_close_matches

        names = sorted(known)
        names = [*get_close_matches(name, names, _MOST_LISTED), *names][:_MOST_COUNTED]
        asked = [all_of([self.visible, FieldComparisons(path).present()]) for path in names]
        counts = self._reader.count(asked)
        return unknown_name(
            noun, name, (n for n, count in zip(names, counts, strict=True) if count)
        )

    def attribute(self, name: str) -> Attribute | None:
        """The id or the title, also under its column's name. A field of that name comes first."""
        for attribute in ATTRIBUTES:
            column = self._reader.settings.reading.get(attribute) or attribute
            names = attribute, column.casefold(), SUBJECT if attribute == "title" else attribute
            if name.casefold() in names and not self.kinds(name):
                return attribute
        return None

    def comparisons(self, name: str) -> Comparisons:
        if attribute := self.attribute(name):
            return AttributeComparisons(attribute)
        path = self.path(name)
        return FieldComparisons(path, self.kinds(path) if self._strict else None)

    def kinds(self, path: str) -> frozenset[str]:
        """The kinds of the values that the field holds."""
        known, scope = self._reader.memo("kinds"), self._reader.scope
        if (path, scope) not in known:
            terms = [presence_term(path, kind) for kind in (*SCALARS, OBJECT)]
            held = self._reader.terms(Lookup(Kind.EXACT, terms, scope))
            known[path, scope] = frozenset(term[-1] for term in held)
        return known[path, scope]

    def kinds_by_path(self) -> dict[str, frozenset[str]]:
        known, scope = self._reader.memo("fields"), self._reader.scope
        if scope not in known:
            kinds: dict[str, frozenset[str]] = {}
            for term in self._reader.terms(Lookup(Kind.PREFIX, [PRESENT], scope, _MOST_FIELDS)):
                path, kind = path_and_kind(term)
                kinds[path] = kinds.get(path, frozenset()) | {kind}
            known[scope] = kinds
        return known[scope]


def unknown_name(noun: str, name: str, known: Iterable[str]) -> UsageError:
    from difflib import get_close_matches

    names = {known_name.casefold(): known_name for known_name in sorted(known)}
    if close := get_close_matches(name.casefold(), names, 1):
        return UsageError(f"no {noun} is called {name!r}: did you mean {names[close[0]]!r}?")
    if not names:
        return UsageError(f"no {noun} is called {name!r}: these documents have none")
    listed = ", ".join([*names.values()][:_MOST_LISTED]) + ", …" * (len(names) > _MOST_LISTED)
    return UsageError(f"no {noun} is called {name!r}: choose from {listed}")
