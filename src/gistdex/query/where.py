"""The language of ``--where``.

filter     = all ("or" all)*
all        = single ("and" single)*
single     = "not" single | "(" filter ")" | comparison
comparison = field OPERATOR value | field ["not"] "in" values | value ["not"] "in" field
           | field ["not"] "between" value "and" value | field "is" ["not"] "null"
           | field ["not"] "like" value ["escape" value]
"""

import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gistdex._util.deadline import checkpoint
from gistdex.engine.conditions import ATTRIBUTES, AllOf, AnyOf, Condition, Like, Not, all_of
from gistdex.errors import UsageError
from gistdex.formats.records.values import TooDeep, plain
from gistdex.limits import DEEPEST_NESTING, LONGEST_PATTERN, LONGEST_QUERY, MOST_RANGES
from gistdex.query.fields import (
    AttributeComparisons,
    Comparisons,
    FieldComparisons,
    Fields,
    Value,
    key_ranges,
)
from gistdex.text import values as field_terms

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
    """The filter's condition. With `fields`, names and kinds of values are checked too."""
    if len(where) > LONGEST_QUERY:
        raise UsageError(
            f"the filter has {len(where):,} characters, and the limit is {LONGEST_QUERY:,}: "
            "pass a long list as a parameter, as in 'id in :ids'"
        )
    return _Parser(where, params or {}, fields).parse() if where.strip() else None


def _token(match: re.Match[str]) -> _Token:
    kind, text = match.lastgroup or "", match[0]
    if kind == "mark" or (kind == "name" and text.lower() in _KEYWORDS):
        kind = _SPELLED_OTHERWISE.get(text, text.lower())
    return _Token(kind, text, match.start())


class _Parser:
    def __init__(self, text: str, params: Mapping[str, Any], fields: Fields | None) -> None:
        self._text, self._params, self._fields = text, params, fields
        self._unknown: list[tuple[_Token, str]] = []
        self._ahead = [_Token("end", "", len(text)), *map(_token, [*_TOKEN.finditer(text)][::-1])]
        self._compared: dict[str, Comparisons] = {}
        self._ranges = 0

    def parse(self) -> Condition:
        condition = self._any(0)
        self._expect("end", "'and', 'or' or the end")
        if self._unknown and self._fields:
            # The rest of the filter decides whose fields may be suggested.
            token, name = self._unknown[0]
            self._fields.visible = all_of([self._fields.visible, condition])
            try:
                self._fields.comparisons(name)
            except UsageError as error:
                raise self._error(token, str(error)) from None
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
        """A part that names an unknown field lets everything through, until that is reported."""
        unknown, is_group = len(self._unknown), self._ahead[-1].kind == "("
        condition = self._part(depth)
        return AllOf(()) if len(self._unknown) > unknown and not is_group else condition

    def _part(self, depth: int) -> Condition:
        checkpoint()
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
        field = self._field()
        if self._take("is"):
            negated = self._take("not")
            self._expect("null", "'null'")
            return field.present() if negated else Not(field.present())
        if operator := self._take(*_MIRRORED):
            return self._comparison(field, operator.kind, self._value(field))
        negated = self._take("not")
        if self._take("between"):
            first = self._value(field)
            self._expect("and", "'and'")
            last = self._value(field)
            self._count_range(field, first, last)
            condition = field.between(first, last)
        elif self._take_word("like"):
            condition = field.passing(self._like(field))
        else:
            self._expect("in", "one of = != < <= > >= in between like is")
            condition = self._equal(field, self._values(field))
        return field.otherwise(condition) if negated else condition

    def _value_first(self) -> Condition:
        token = self._ahead.pop()
        if operator := self._take(*_MIRRORED):
            sign = _MIRRORED[operator.kind]
        else:
            sign = "!=" if self._take("not") else "="
            self._expect("in", "one of = != < <= > >= in")
        if self._ahead[-1].kind in _VALUE_KINDS:
            raise self._error(token, "expected a field; a name with spaces goes in `backticks`")
        field = self._field()
        return self._comparison(field, sign, self._checked(token, self._literal(token), field))

    def _comparison(self, field: Comparisons, operator: str, value: Value) -> Condition:
        if operator not in ("=", "!="):
            self._count_range(field, value)
            return field.ordered(operator, value)
        equal = self._equal(field, [value])
        return equal if operator == "=" else field.otherwise(equal)

    def _equal(self, field: Comparisons, values: list[Value]) -> Condition:
        condition = field.equal(values)
        if field.kinds and isinstance(condition, AnyOf):  # A date equals a range of moments.
            self._count_range(field, count=len(condition.parts) - 1)
        return condition

    def _like(self, field: Comparisons) -> Like:
        token = self._ahead[-1]
        if field.kinds and field.kinds.isdisjoint([field_terms.TEXT, field_terms.DATE]):
            raise self._error(token, f"like compares text, and {field.path} holds none")
        pattern = self._text_value("like takes a pattern in quotes, such as 'docs/%'")
        if len(pattern) > LONGEST_PATTERN:
            raise self._error(token, f"the limit for a pattern is {LONGEST_PATTERN:,} characters")
        self._count_range(field)
        if not self._take_word("escape"):
            return Like(pattern)
        token, problem = self._ahead[-1], "escape takes one character in quotes, such as '!'"
        if len(escape := self._text_value(problem)) != 1:
            raise self._error(token, problem)
        return Like(pattern, escape)

    def _count_range(self, field: Comparisons, *bounds: Value, count: int = 1) -> None:
        """Each range or pattern reads much of its field, whereas an equality looks a value up."""
        if isinstance(field, AttributeComparisons) and not all(isinstance(b, str) for b in bounds):
            problem = f"the {field.path} is text, so '10' comes before '9': put the bound in quotes"
            raise self._error(self._ahead[-1], problem)
        self._ranges += count
        if self._ranges > MOST_RANGES:
            problem = f"the limit is {MOST_RANGES:,} ranges, dates and patterns: join some of them"
            raise self._error(self._ahead[-1], problem)

    def _field(self) -> Comparisons:
        token = self._expect("name", "a field")
        if token.text not in self._compared:
            name = _QUOTED_NAME.sub(lambda quoted: quoted[1].replace("``", "`"), token.text)
            try:
                found = self._fields.comparisons(name) if self._fields else _unchecked(name)
            except UsageError:
                self._unknown.append((token, name))
                return _unchecked(name)
            self._compared[token.text] = found
        return self._compared[token.text]

    def _values(self, field: Comparisons) -> list[Value]:
        if token := self._take("parameter"):
            given = self._literal(token)
            listed = given if isinstance(given, list) else [given]
            return [self._checked(token, value, field) for value in listed]
        self._expect("(", "a list in brackets")
        values = []
        while not self._take(")"):
            values.append(self._value(field))
            if self._ahead[-1].kind != ")":
                self._expect(",", "a comma or a closing bracket")
        return values

    def _value(self, field: Comparisons) -> Value:
        if self._ahead[-1].kind == "null":
            raise self._error(self._ahead[-1], "nothing equals null: write 'is null'")
        if not (token := self._take(*_VALUE_KINDS)):
            raise self._error(self._ahead[-1], "expected a value, with text in a pair of quotes")
        return self._checked(token, self._literal(token), field)

    def _text_value(self, problem: str) -> str:
        token = self._ahead[-1]
        if not (
            self._take("string", "parameter") and isinstance(text := self._literal(token), str)
        ):
            raise self._error(token, problem)
        return text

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

    def _checked(self, token: _Token, value: Any, field: Comparisons) -> Value:
        if not isinstance(value, Value | int) or value in (math.inf, -math.inf):
            raise self._error(token, "a value is a finite number, a text, a date, true or false")
        if isinstance(field, AttributeComparisons):
            is_other_spelling = token.kind == "number" and str(value) != token.text
            return token.text if is_other_spelling else value  # The id 007 is not the id 7.
        held = field.kinds if field.kinds is not None else self._kinds_so_far(field.path)
        if held and held.isdisjoint(keys.value_kind for keys in key_ranges(value)):
            raise self._error(token, f"{field.path} holds {_EXAMPLES[min(held)]}")
        return value

    def _kinds_so_far(self, path: str) -> frozenset[str]:
        return self._fields.kinds(path) if self._fields else frozenset()

    def _take_word(self, word: str) -> bool:
        """Such a word is not reserved, so a field may have it as its name."""
        return self._ahead[-1].text.lower() == word and bool(self._take("name"))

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


def _unchecked(name: str) -> Comparisons:
    return AttributeComparisons(name) if name in ATTRIBUTES else FieldComparisons(name)
