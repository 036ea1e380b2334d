"""Where the words of a text are, in any script."""

import re
from collections.abc import Iterator

import regex

_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ーｰﾞﾟ"
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_SYLLABIC}{_ALPHABETIC}]]"
_JOINER = r"\p{M}\u00ad\u200c\u200d\u2060"


def _word_pattern(first: str, rest: str) -> str:
    part = rf"{first}{rest}*(?:(?<=\d)\.\d{rest}*)*"  # v2.3 is one word
    return (
        rf"(?P<word>{part}(?:_+{part})*(?:(?:\+\+|\#)(?!\w))?)"  # so are ERR_42 and C++
        r"(?:['’](?i:s|t|d|m|ll|re|ve)(?!\w))?"
    )


_ASCII_TOKEN = re.compile(_word_pattern("[A-Za-z0-9]", "[A-Za-z0-9]"))
_TOKEN = regex.compile(
    _word_pattern(_LETTER, f"[{_LETTER}{_JOINER}]")
    + rf"|(?P<syllabic>(?:[{_SYLLABIC}]\p{{M}}*)+)"
    + rf"|(?P<alphabetic>[[{_ALPHABETIC}]&&\w]+)",
    regex.V1,
)
_IDENTIFIER_PART = re.compile("[^_]+")
_GRAPHEME = regex.compile(r"\X")
_GRAM_SIZES = {"syllabic": (1, 2), "alphabetic": (2, 3)}


def separator_table(lower: bool) -> bytes:
    """For `bytes.translate`: a space for each ASCII character that bears on no token."""
    table = bytes(c if c > 127 or chr(c).isalnum() or chr(c) in "_.+#'" else 32 for c in range(256))
    return table.lower() if lower else table


def token_spans(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each token, in reading order. Tokens may overlap.

    An identifier gives its parts and then itself. A script that is written without spaces gives
    n-grams of its characters.
    """
    for match in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text):
        kind = match.lastgroup or "word"
        start, end = match.span(kind)
        if kind != "word":
            yield from _gram_spans(text, start, end, _GRAM_SIZES[kind])
            continue
        if "_" in match[kind]:
            yield from (part.span() for part in _IDENTIFIER_PART.finditer(text, start, end))
        yield start, end


def _gram_spans(
    text: str, start: int, end: int, sizes: tuple[int, ...]
) -> Iterator[tuple[int, int]]:
    bounds = [start, *(character.end() for character in _GRAPHEME.finditer(text, start, end))]
    if len(bounds) <= min(sizes):
        yield start, end
    # In order of their ends, the grams of a phrase stay close to those of the text around it.
    for last in range(1, len(bounds)):
        for size in reversed(sizes):
            if size <= last:
                yield bounds[last - size], bounds[last]
