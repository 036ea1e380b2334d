"""JSON Lines, and JSON arrays of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import orjson

from gistdex.errors import InputError
from gistdex.formats.opening import InputFile
from gistdex.formats.tables.table import Header, Table, column_key
from gistdex.limits import DEEPEST_NESTING

_SPACE = re.compile(r"\s*+(?:(?://.*|/\*(?s:.*?)\*/)\s*+)*+")
"""White space, with any comments, which JSON forbids and people write all the same."""
_SPANS_LINES = re.compile(r"\[|\{[ \t\r]*\n")
_DECODER = json.JSONDecoder(strict=False)
_LARGEST_EXACT = 2.0**63
_SAMPLE = 20


def read_json(file: InputFile, header: Header) -> Iterator[Table]:
    if file.suffix == ".json" or _SPANS_LINES.match(file.opening):
        values = _values(file.name, "".join(file.pieces()).replace("\n\ufeff", "\n"))
        yield Table(file.name, "record", enumerate(_unwrapped(values, header, file), 1))
    else:
        yield Table(file.name, "line", _lines(file.name, file.numbered_lines()))


def first_record(file: InputFile, header: Header) -> tuple[Any, bool]:
    """The first record that `read_json` gives, if any, and whether it is all of the file."""
    text = "".join(file.pieces()).replace("\n\ufeff", "\n")
    values = list(islice(_values(file.name, text), _SAMPLE))
    first = next(_unwrapped(iter(values), header, file), None)
    return first, len(values) == 1 and first is values[0] and not _is_array(file)


def too_deep(place: str) -> InputError:
    return InputError(
        f"{place} is nested past the limit of {DEEPEST_NESTING} levels: flatten its fields"
    )


def _is_array(file: InputFile) -> bool:
    return _SPACE.sub("", file.opening, count=1).startswith("[")


def _lines(name: str, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    for number, line in lines:
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            pass
        else:
            if type(record) is not dict or not _has_rounded_integer(record):
                yield number, record
                continue
        # Python writes NaN, half emoji and integers of any length, and only it reads them back.
        try:
            records = list(_values(name, line, number))
        except InputError as error:
            records = [error]
        for record in records:
            yield number, record


def _has_rounded_integer(record: dict[str, Any]) -> bool:
    return float in map(type, record.values()) and any(
        type(value) is float and abs(value) >= _LARGEST_EXACT for value in record.values()
    )


def _values(name: str, text: str, line: int | None = None) -> Iterator[Any]:
    """The items of the text's arrays and its other values, parsed one at a time."""

    def after_space(position: int) -> int:
        return _SPACE.match(text, position).end()  # type: ignore[union-attr]

    position = after_space(0)
    try:
        while position < len(text):
            if text[position] != "[":
                value, position = _DECODER.raw_decode(text, position)
                yield value
                position = after_space(position)
                continue
            position = after_space(position + 1)
            while not text.startswith("]", position):
                value, position = _DECODER.raw_decode(text, position)
                yield value
                position = after_space(position)
                if not text.startswith((",", "]"), position):
                    raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
                position = after_space(position + (text[position] == ","))
            position = after_space(position + 1)
    except RecursionError as error:
        raise too_deep(f"{name}, line {line or text.count(chr(10), 0, position) + 1}") from error
    except json.JSONDecodeError as error:
        column = min(error.pos, len(text.rstrip())) + 1 if line else error.colno
        raise InputError(
            f"{name}, line {line or error.lineno} is not valid JSON "
            f"({error.msg.removesuffix(' at')} at column {column}): correct or remove it"
        ) from error
    except ValueError as error:
        raise InputError(f"{name} has a number with thousands of digits: quote it") from error


def _unwrapped(values: Iterator[Any], header: Header, file: InputFile) -> Iterator[Any]:
    """The records among the values, or inside them if they are wrappers such as an API's pages."""

    def records_in(value: Any) -> Iterable[Any] | None:
        return _records_in(value, header) if value and isinstance(value, dict) else None

    is_array = _is_array(file)
    head = list(islice(values, _SAMPLE if is_array else 1))
    # The items of an array are records if one has any of a record's fields, whatever they hold.
    are_records = is_array and any(isinstance(v, dict) and header.matches(list(v)) for v in head)
    if are_records or not head or records_in(head[0]) is None:
        return chain(head, values)
    return chain.from_iterable(records_in(page) or [page] for page in chain(head, values))


def _records_in(outer: dict[str, Any], header: Header) -> Iterable[Any] | None:
    """The records of an object that is not one itself."""
    known, parts = header.matches(list(outer)), list(outer.values())
    if all(isinstance(part, dict) for part in parts):
        if not known and header.matches(list(parts[0])):  # {"d1": {"text": ...}, "d2": ...}
            return ({"id": id} | record for id, record in outer.items())
        if known > 1 and all(part.keys() == parts[0].keys() for part in parts):  # pandas' columns
            return ({name: outer[name][row] for name in outer} for row in parts[0])
    # Web services wrap their records, as in {"count": 2, "results": [...]}.
    lists = [
        part for part in parts if part and isinstance(part, list) and isinstance(part[0], dict)
    ]
    has_text = any(column_key(key) in header.texts and isinstance(outer[key], str) for key in outer)
    if has_text and (known > 1 or "description" not in map(column_key, outer)):
        return None  # It is a record itself, such as a message with its replies.
    if known < 2 and len(lists) == 1 and header.matches(list(lists[0][0])) > known:
        return lists[0]
    return None
