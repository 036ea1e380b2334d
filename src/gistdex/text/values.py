"""Labels, the values of fields, and definitions of acronyms, as terms.

A value's term is a mark, the field's path, a letter for the kind of value, and a key that sorts as
the value does. The path and the key are in hexadecimal, so that no text of a user's can be mistaken
for a kind.
"""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from unicodedata import normalize

from gistdex.text.folding import fold_accents, fold_case, fold_digits

LABELS = "labels"
"""The path under which labels are indexed."""

NUMBER, DATE, TEXT, BOOLEAN, OBJECT = "n", "w", "t", "y", "o"
SCALARS = NUMBER, TEXT, DATE, BOOLEAN
"""The kinds of single value, in the order in which they sort."""
DAY = "v"
"""A date has a second term, for the day that it states in its own time zone: 20240601."""

MARK = "\3"  # The engine keeps the terms that start so apart from words.
PRESENT = f"{MARK}x"
"""Starts the term that says that a document has a value of some kind at some path."""
ACRONYM = f"{MARK}~"
"""Starts the term of a definition: the terms of one side, ">", and the words of the other."""
END = "z"
"""Sorts after every value."""

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?", re.ASCII)
_KIND, _DIGITS = re.compile("[g-z]"), re.compile("[0-9]+")
_SCALAR_TYPES = str, int, float
_LONGEST_TEXT, _LONGEST_REMEMBERED = 512, 100
_DIGEST_BYTES = 8
_SIGN, _ALL_BITS = 1 << 63, (1 << 64) - 1
_NO_REMAINDER = 0x8000
_FLOAT, _INTEGER = struct.Struct(">d"), struct.Struct(">Q")
KEY_DIGITS = 20


def value_terms(labels: Sequence[str], fields: Mapping[str, Any]) -> list[str]:
    terms: dict[str, None] = {}
    for name, value in fields.items():
        _collect(name, value, terms)
    if labels:
        _collect(LABELS, labels, terms)
    return list(terms)


def path_key(path: str) -> str:
    """How the terms of a field's values start."""
    return MARK + path.encode(errors="replace").hex()


def presence_term(path: str, kind: str) -> str:
    return PRESENT + path_key(path)[1:] + kind


def path_and_kind(presence: str) -> tuple[str, str]:
    return bytes.fromhex(presence[len(PRESENT) : -1]).decode(), presence[-1]


def values_at(labels: Sequence[str], fields: Mapping[str, Any], path: str) -> list[Any]:
    """A document's texts, numbers and booleans at a dotted path, through any lists."""
    return [*_scalars(fields, f".{path}"), *(labels if path == LABELS else ())]


def _scalars(value: Any, path: str) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _scalars(item, path)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            if path.startswith(step := f".{name}"):
                yield from _scalars(item, path[len(step) :])
    elif not path and value is not None:
        yield value


def kind_and_key(value: str | float | bool) -> tuple[str, str]:
    """A value's term, without its path. Keys of one kind sort as their values do."""
    if isinstance(value, str):
        if value[4:5] == "-" and (seconds := seconds_of(value)) is not None:
            return DATE, number_key(seconds) + value.encode().hex()
        return TEXT, text_key(normalize("NFC", value))
    return (BOOLEAN, str(int(value))) if isinstance(value, bool) else (NUMBER, number_key(value))


def collation_key(text: str) -> str:
    """Sorts by letters whatever their case and accents, and by the value of numbers among them."""
    letters = fold_digits(fold_accents(fold_case(text.strip())))
    return f"{_DIGITS.sub(_by_size, letters)}\0{normalize('NFC', text)}" if text else ""


def _by_size(digits: re.Match[str]) -> str:
    number = digits[0].lstrip("0")
    return f"{len(number):08}{number}"


def is_cut(key: str) -> bool:
    """Whether a text's key holds only the start of it."""
    return len(key) > 2 * _LONGEST_TEXT


def _collect(path: str, value: Any, terms: dict[str, None]) -> None:
    if isinstance(value, _SCALAR_TYPES):
        is_short = type(value) is not str or len(value) < _LONGEST_REMEMBERED
        terms |= (_remembered_terms if is_short else _scalar_terms)(path, value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            _collect(path, item, terms)
    elif isinstance(value, Mapping):
        for name, item in value.items():
            _collect(f"{path}.{name}", item, terms)
        terms[path_key(path) + OBJECT] = terms[presence_term(path, OBJECT)] = None


def _scalar_terms(path: str, value: str | float | bool) -> dict[str, None]:
    start, (kind, key) = path_key(path), kind_and_key(value)
    day = [start + DAY + str(value)[:10].replace("-", "")] if kind == DATE else []
    return dict.fromkeys([*day, start + kind + key, PRESENT + start[1:] + kind])


_remembered_terms = lru_cache(10_000, typed=True)(_scalar_terms)


def text_key(text: str) -> str:
    """A text's key. A long text is cut, and ends in a digest that keeps equality exact."""
    encoded = text.encode(errors="replace")
    if len(encoded) > _LONGEST_TEXT:
        import hashlib  # It loads OpenSSL, which few searches need.

        encoded = encoded[:_LONGEST_TEXT] + hashlib.sha256(encoded).digest()[:_DIGEST_BYTES]
    return encoded.hex()


def number_key(number: float) -> str:
    """A number's key: the nearest double, and then what that lost of a 64-bit integer."""
    nearest = float(number) + 0.0  # The sum turns -0.0 into 0.0.
    (bits,) = _INTEGER.unpack(_FLOAT.pack(nearest))
    remainder = number - int(nearest) if isinstance(number, int) and abs(number) >> 64 == 0 else 0
    return f"{bits ^ (_ALL_BITS if bits & _SIGN else _SIGN):016x}{_NO_REMAINDER + remainder:04x}"


def iso_moment(text: str) -> datetime | None:
    """The moment that an ISO 8601 date names, or None if the text is no such date."""
    try:
        return datetime.fromisoformat(text) if _ISO_DATE.fullmatch(text) else None
    except ValueError:
        return None


def seconds_of(text: str) -> float | None:
    """An ISO 8601 date as seconds since 1970. With no time zone it is in UTC."""
    if (moment := iso_moment(text)) is None:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def split_term(term: str) -> tuple[str, str]:
    """The kind and the key of a value's term."""
    (letter,) = _KIND.findall(term)
    return letter, term.partition(letter)[2]


def value_of(term: str) -> str | float | bool:
    kind, key = split_term(term)
    if kind == BOOLEAN:
        return key == "1"
    if kind == NUMBER:
        bits = int(key[:16], 16)
        (nearest,) = _FLOAT.unpack(_INTEGER.pack(bits ^ (_SIGN if bits & _SIGN else _ALL_BITS)))
        whole = nearest.is_integer() and abs(nearest) <= 2**64
        return int(nearest) + int(key[16:], 16) - _NO_REMAINDER if whole else nearest
    encoded = bytes.fromhex(key[KEY_DIGITS:] if kind == DATE else key)
    return encoded[:_LONGEST_TEXT].decode(errors="ignore") + "…" * (len(encoded) > _LONGEST_TEXT)
