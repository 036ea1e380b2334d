"""Finding where a text defines an acronym: "support vector machine (SVM)", or the reverse.

The letters of the short form must appear in order in the long one, and the first of them must
start it (Schwartz & Hearst 2003).
"""

import re
from collections.abc import Iterator

from gistdex.text.analyzer import Analyzer
from gistdex.text.values import ACRONYM

LONGEST_MEANING = 5
"""The most terms in an acronym's long form."""

_SHORT = r"[A-Za-z][A-Za-z0-9]{0,8}?[A-Z0-9][A-Za-z0-9]{0,3}"
_BRACKETED = re.compile(rf"\((?:(?P<short>{_SHORT})[),;]|(?P<long>[A-Za-z][A-Za-z -]{{6,80}})\))")
_SHORT_BEFORE = re.compile(rf"\b{_SHORT}$")
_LAST_CLAUSE = re.compile(r"[\w\s'’/-]*")
_REACH = 120


def definitions(text: str) -> Iterator[tuple[str, str]]:
    """Each short form, without a plural's s, and its long form in lower case."""
    for match in _BRACKETED.finditer(text):
        before = text[max(0, match.start() - _REACH) : match.start()].rstrip()
        if short := match["short"]:
            long = before
        elif " " in match["long"] and (found := _SHORT_BEFORE.search(before[-16:])):
            short, long = found[0], match["long"]
        else:
            continue
        short = short.removesuffix("s")
        if sum(map(str.isupper, short)) > 1 and (words := _spelled_out(short, long.lower())):
            yield short, words


def definition_terms(short: str, long: str, analyzer: Analyzer) -> list[str]:
    """A term for each direction, or none if the acronym is of no use to a query."""
    letters, meaning = analyzer.terms(short), analyzer.terms(long)
    if len(letters) == 1 and letters[0] not in meaning and 1 < len(meaning) <= LONGEST_MEANING:
        return [f"{ACRONYM}{letters[0]}>{long}", f"{ACRONYM}{' '.join(meaning)}>{short}"]
    return []


def _spelled_out(short: str, text: str) -> str | None:
    """The shortest ending of the text that the short form can stand for."""
    place, letters = len(text), short.lower()
    for letter in letters[:0:-1]:
        place = text.rfind(letter, 0, max(place, 0))
    place = text.rfind(letters[0], 0, max(place, 0))
    while place > 0 and text[place - 1].isalnum():
        place = text.rfind(letters[0], 0, place)
    words = text[place:].split()
    if place < 0 or len(words) > len(short) + 2 or not _LAST_CLAUSE.fullmatch(text, place):
        return None
    return " ".join(words)
