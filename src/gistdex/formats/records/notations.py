"""The ways that people write numbers, dates and lists. Each reader returns `None` for a misfit."""

import ast
import math
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

from gistdex.formats.records.values import TooDeep, iso_date, plain
from gistdex.text.values import iso_moment

Notation = Callable[[Any], Any]

_MONTHS = "january february march april may june july august september october november december"
_MAIL_DATE = re.compile(r"[A-Z][a-z]{2}, +\d\d? [A-Z][a-z]{2} \d{4} \d\d:\d\d.*")
_CLOCK = r"(?:,? +(\d\d?):(\d\d)(?::(\d\d))?\s*([ap]m)?)?"
_WRITTEN_DATE = re.compile(
    rf"(\d{{1,4}}|[a-z]{{3,9}})([-/. ]) ?(\d\d?|[a-z]{{3,9}}),?\2 ?(\d{{1,4}}){_CLOCK}", re.I
)
_SIGNIFICANT_DIGITS = 17
_NARROW = str.maketrans("０１２３４５６７８９．，－", "0123456789.,-")


def _number_pattern(point: str, groups: str) -> re.Pattern[str]:
    # A leading zero or plus marks a code or a telephone number, which must stay as it is.
    whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{groups} \u00a0\u202f'’][0-9]{{3}})+"
    return re.compile(rf"[-−]?(?:(?:{whole})(?:{point}[0-9]+)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?")


_NUMBERS = {".": _number_pattern(r"\.", ","), ",": _number_pattern(",", ".")}


def number(point: str, value: Any) -> int | float | None:
    if not isinstance(value, str):
        return value if type(value) in (int, float) else None
    value = value if value.isascii() else value.translate(_NARROW)
    if not _NUMBERS[point].fullmatch(value):
        return None
    bare = re.sub(rf"[^-+0-9eE{point}]", "", value.replace("−", "-")).replace(",", ".")
    if bare.lstrip("-").isdigit():
        return int(bare) if len(bare) <= _SIGNIFICANT_DIGITS + 1 else None
    return parsed if math.isfinite(parsed := float(bare)) else None


def stated_number(point: str, value: Any) -> int | float | None:
    """A number in a column that the user calls numbers, where 007, +7, $7 and 7% are all 7."""
    if isinstance(value, str):
        value = re.sub(r"^(-?)\+?0+(?=[0-9])|^\+", r"\1", re.sub("[$€£¥%]", "", value).strip())
    return number(point, value)


def standard_date(value: Any) -> str | None:
    """ISO 8601 with a T before any time, which is how dates are stored."""
    return value if isinstance(value, str) and " " not in value and iso_moment(value) else None


def written_date(day_first: bool, value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    if moment := iso_moment(value.replace(" UTC", "Z")):
        return iso_date(moment) if " " in value or value.endswith("T00:00:00") else value
    with suppress(ValueError):
        if _MAIL_DATE.fullmatch(value):
            return iso_date(parsedate_to_datetime(value))
        if match := _WRITTEN_DATE.fullmatch(value):
            first, mark, second, third, *clock = match.groups()
            if mark == "." and len(first) < 4 and len(third) < 4 and len(first + second) < 4:
                return None  # a version, such as 1.2.10
            return iso_date(datetime.combine(_day(first, second, third, day_first), _time(*clock)))
    return None


def bracketed_list(value: Any) -> list[Any] | None:
    """A list, or one as JSON and pandas write it into a cell."""
    if isinstance(value, str) and value.startswith(("['", '["', "[]")) and value.endswith("]"):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError, TooDeep):
            value = plain(ast.literal_eval(value))
    return value if isinstance(value, list) else None


def separated_list(value: Any) -> list[Any]:
    if type(value) is list:
        return value
    if (listed := bracketed_list(value)) is not None:
        return listed
    if not isinstance(value, str):
        return [value]
    separator = next((mark for mark in "\n;|" if mark in value), ",")
    return [item.strip() for item in value.split(separator) if item.strip()]


def text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


POINT, COMMA = partial(number, "."), partial(number, ",")
DAY_FIRST, MONTH_FIRST = partial(written_date, True), partial(written_date, False)


def _day(first: str, second: str, third: str, day_first: bool) -> date:
    if len(first) == 4 and first.isdigit():
        return date(int(first), _month(second), int(third))
    if len(third) not in (2, 4):
        raise ValueError(third)
    year = datetime.strptime(third, "%y").year if len(third) == 2 else int(third)
    if first.isdigit() and (day_first or second.isalpha()):
        return date(year, _month(second), int(first))
    return date(year, _month(first), int(second))


def _month(word: str) -> int:
    if word.isdigit():
        return int(word)
    return [name.startswith(word.lower()) for name in _MONTHS.split()].index(True) + 1


def _time(hour: str | None, minute: str | None, second: str | None, half: str | None) -> time:
    hours = int(hour or 0)
    if half:
        hours = hours % 12 + 12 * (half.lower() == "pm")
    return time(hours, int(minute or 0), int(second or 0))
