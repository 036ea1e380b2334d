"""The language of ``--where``.

filter     = all ("or" all)*
all        = single ("and" single)*
single     = "not" single | "(" filter ")" | comparison
comparison = field OPERATOR value | field ["not"] "in" values | value ["not"] "in" field
           | field ["not"] "between" value "and" value | field "is" ["not"] "null"
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gistdex.errors import UsageError
from gistdex.limits import DEEPEST_NESTING
from gistdex.retrieval.query import comparisons
from gistdex.retrieval.query.comparisons import Value
from gistdex.retrieval.query.fields import Fields
from gistdex.sources.values import TooDeep, plain
from gistdex.store.conditions import AllOf, AnyOf, Condition, Not
from gistdex.store.inverted import field_terms

_TOKEN = re.compile(
    r"""(?P<date>[0-9]{4}-[0-9]{2}(?:-[0-9]{2}(?:T[-+0-9:.Z]+)?)?)
    | (?P<number>[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)(?!\w)
    | (?P<string>'(?:[^']|'')*+'|"(?:[^"]|"")*+")
    | (?P<parameter>:\w+)
    | (?P<name>(?:\w+|`(?:[^`]|``)*+`)(?:\.(?:\w+|`(?:[^`]|``)*+`))*)
    | (?P<mark>[<>=!]=|<>|\S)""",
    re.VERBOSE,
)
_QUOTED_NAME = re.compile("`((?:[^`]|``)*+)`")
_KEYWORDS = {"and", "or", "not", "in", "is", "between", "null", "true", "false"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
_SPELLED_OTHERWISE = {"==": "=", "<>": "!=", "[": "(", "]": ")"}
_EXAMPLES = {
    field_terms.NUMBER: "numbers, which are written without quotes",
    field_terms.DATE: "dates, which are written like 2024-12-31",
    field_terms.TEXT: "text, which is written in quotes",
    field_terms.BOOLEAN: "true or false",
    field_terms.OBJECT: "fields of its own, which are named after a dot",
}
_VALUE_KINDS = ("date", "number", "string", "parameter", "true", "false")
_CONTEXT = 30


class _Token(NamedTuple):
    kind: str
    """A keyword or a mark is its own kind."""
    text: str
    start: int


def parse_filter(
    where: str, params: Mapping[str, Any] | None = None, fields: Fields | None = None
) -> Condition | None:
    """With `fields`, names and the kinds of values are checked against an index."""
    return _Parser(where, params or {}, fields).whole() if where.strip() else None


def _token(match: re.Match[str]) -> _Token:
    kind, text = match.lastgroup or "", match[0]
    if kind == "mark" or (kind == "name" and text.lower() in _KEYWORDS):
        kind = _SPELLED_OTHERWISE.get(text, text.lower())
    return _Token(kind, text, match.start())


class _Parser:
    def __init__(self, text: str, params: Mapping[str, Any], fields: Fields | None) -> None:
        self._text, self._params, self._fields = text, params, fields
        self._ahead = [_Token("end", "", len(text)), *map(_token, [*_TOKEN.finditer(text)][::-1])]

    def whole(self) -> Condition:
        condition = self._any(0)
        self._expect("end", "'and', 'or' or the end")
        return condition

    def _any(self, depth: int) -> Condition:
        parts = [self._all(depth)]
        while self._take("or"):
            parts.append(self._all(depth))
        return AnyOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _all(self, depth: int) -> Condition:
        parts = [self._single(depth)]
        while self._take("and"):
            parts.append(self._single(depth))
        return AllOf(tuple(parts)) if len(parts) > 1 else parts[0]

    def _single(self, depth: int) -> Condition:
        if depth > DEEPEST_NESTING:
            raise self._error(self._ahead[-1], f"the limit is {DEEPEST_NESTING} levels: flatten it")
        if self._take("not"):
            return Not(self._single(depth + 1))
        if self._take("("):
            inner = self._any(depth + 1)
            self._expect(")", "a closing bracket")
            return inner
        return self._value_first() if self._ahead[-1].kind in _VALUE_KINDS else self._field_first()

    def _field_first(self) -> Condition:
        path = self._field()
        if self._take("is"):
            negated = self._take("not")
            self._expect("null", "'null'")
            return comparisons.present(path) if negated else Not(comparisons.present(path))
        if operator := self._take(*_MIRRORED):
            return _compared(path, operator.kind, self._value(path))
        negated = self._take("not")
        if self._take("between"):
            first = self._value(path)
            self._expect("and", "'and'")
            condition = comparisons.between(path, first, self._value(path))
        else:
            self._expect("in", "one of = != < <= > >= in between is")
            condition = comparisons.equal(path, self._values(path))
        return _otherwise(path, condition) if negated else condition

    def _value_first(self) -> Condition:
        token = self._ahead.pop()
        if operator := self._take(*_MIRRORED):
            sign = _MIRRORED[operator.kind]
        else:
            sign = "!=" if self._take("not") else "="
            self._expect("in", "one of = != < <= > >= in")
        if self._ahead[-1].kind in _VALUE_KINDS:
            raise self._error(token, "expected a field; a name with spaces goes in `backticks`")
        path = self._field()
        return _compared(path, sign, self._checked(token, self._literal(token), path))

    def _field(self) -> str:
        token = self._expect("name", "a field")
        name = _QUOTED_NAME.sub(lambda quoted: quoted[1].replace("``", "`"), token.text)
        try:
            return self._fields.path(name) if self._fields else name
        except UsageError as error:
            raise self._error(token, str(error)) from None

    def _values(self, path: str) -> list[Value]:
        if token := self._take("parameter"):
            given = self._literal(token)
            listed = given if isinstance(given, list) else [given]
            return [self._checked(token, value, path) for value in listed]
        self._expect("(", "a list in brackets")
        values = []
        while not self._take(")"):
            values.append(self._value(path))
            if self._ahead[-1].kind != ")":
                self._expect(",", "a comma or a closing bracket")
        return values

    def _value(self, path: str) -> Value:
        if self._ahead[-1].kind == "null":
            raise self._error(self._ahead[-1], "nothing equals null: write 'is null'")
        if not (token := self._take(*_VALUE_KINDS)):
            raise self._error(self._ahead[-1], "expected a value, with text in a pair of quotes")
        return self._checked(token, self._literal(token), path)

    def _literal(self, token: _Token) -> Any:
        kind, text, _ = token
        if kind == "parameter":
            if text[1:] not in self._params:
                raise self._error(token, f"{text} has no value: give it one in params or --param")
            try:
                return plain(self._params[text[1:]])
            except TooDeep:
                return None
        if kind == "number":
            return int(text) if text.lstrip("+-").isdigit() and len(text) <= 21 else float(text)
        if kind == "string":
            return text[1:-1].replace(2 * text[0], text[0])
        return text if kind == "date" else kind == "true"

    def _checked(self, token: _Token, value: Any, path: str) -> Value:
        if not isinstance(value, Value | int) or value in (math.inf, -math.inf):
            raise self._error(token, "a value is a finite number, a text, a date, true or false")
        held = self._fields.kinds(path) if self._fields else None
        if held and held.isdisjoint(stretch.kind for stretch in comparisons.stretches(value)):
            raise self._error(token, f"{path} holds {_EXAMPLES[min(held)]}")
        return value

    def _take(self, *kinds: str) -> _Token | None:
        return self._ahead.pop() if self._ahead[-1].kind in kinds else None

    def _expect(self, kind: str, wanted: str) -> _Token:
        if not (token := self._take(kind)):
            raise self._error(self._ahead[-1], f"expected {wanted}")
        return token

    def _error(self, token: _Token, problem: str) -> UsageError:
        rest = " ".join(self._text[token.start : token.start + _CONTEXT].split())
        place = f"character {token.start + 1} ({rest})" if token.text else "its end"
        return UsageError(f"in the filter at {place}: {problem}")


def _compared(path: str, operator: str, value: Value) -> Condition:
    if operator not in ("=", "!="):
        return comparisons.ordered(path, operator, value)
    equal = comparisons.equal(path, [value])
    return equal if operator == "=" else _otherwise(path, equal)


def _otherwise(path: str, condition: Condition) -> Condition:
    """A missing value matches no comparison, not even a negative one."""
    return AllOf((comparisons.present(path), Not(condition)))
