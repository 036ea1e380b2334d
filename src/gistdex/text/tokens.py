"""Where the words of a text are, in any script."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from operator import add

from gistdex._util.patterns import lazy_re, lazy_regex

_SYLLABIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ーｰﾞﾟ"
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{_SYLLABIC}{_ALPHABETIC}]]"
_JOINER = r"\p{M}\u00ad\u200c\u200d\u2060"
# A version may follow the signs of C++ and C#, whereas "issue#12" is a word and a number.
_SUFFIX = r"(?:\+\+|\#)(?![A-Za-z0-9_])|(?:(?<=[A-Za-z])\+\+|(?<=\b[A-Za-z])\#)(?=[0-9])"


def _word_pattern(first: str, rest: str) -> str:
    part = rf"{first}{rest}*(?:(?<=\d)\.\d{rest}*)*"  # v2.3 is one word
    return (
        rf"(?P<word>{part}(?:_+{part})*(?:{_SUFFIX})?)"  # so are ERR_42 and C++
        r"(?:['’](?i:s|t|d|m|ll|re|ve)(?!\w))?"
    )


_ASCII_TOKEN = lazy_re(_word_pattern("[A-Za-z0-9]", "[A-Za-z0-9]"))
_TOKEN = lazy_regex(
    "(?V1)"
    + _word_pattern(_LETTER, f"[{_LETTER}{_JOINER}]")
    + rf"|(?P<syllabic>(?:[{_SYLLABIC}]\p{{M}}*)+)"
    + rf"|(?P<alphabetic>[[{_ALPHABETIC}]&&\w]+)"
)
_IDENTIFIER_PART = lazy_re("[^_]+")
_GRAPHEME = lazy_regex(r"\X")
# The common Chinese characters, kana and Hangul syllables, of which each is a grapheme.
_SIMPLE_RUN = lazy_re("[\u4e00-\u9fff\u3041-\u3096\u30a1-\u30fa\u30fc\uac00-\ud7a3]+")
_SHORTER_GRAM = {"syllabic": 1, "alphabetic": 2}
_LONE_KANJI = lazy_regex(r"(?<!\p{Han})\p{Han}(?!\p{Han})")
_UNSPACED = lazy_regex(f"[{_SYLLABIC}{_ALPHABETIC}]")
# Thai, Lao, Myanmar, Khmer, kana and Chinese characters. Korean has spaces, and wraps at them.
_WRAPS_ANYWHERE = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff"
_WRAP = lazy_re(rf"(?<=[{_WRAPS_ANYWHERE}])[ \t]*\r?\n[ \t]*(?=[{_WRAPS_ANYWHERE}])")
# Those of Thai, Lao, Myanmar and Khmer, which would be cut into n-grams with the letters.
_UNSPACED_DIGITS = lazy_re("[\u0e50-\u0e59\u0ed0-\u0ed9\u1040-\u1049\u17e0-\u17e9]")
_QUOTATION_MARKS = str.maketrans(dict.fromkeys("“”„‟«»‹›「」『』〝〞〟＂", '"'))
_IN_SINGLE_QUOTES = lazy_re(r"(?<!\w)[‘‚]((?:[^‘‚’]|’(?=\w))*+)[’‘]")

NEGATION = "'t"
"""The token that ends "can't". Other contractions, and the possessive, give none."""

Span = tuple[int, int]


def is_unspaced(text: str) -> bool:
    """Whether the text starts in a script whose tokens are n-grams of characters."""
    return not text.isascii() and _UNSPACED.match(text) is not None


def regularised(text: str) -> str:
    """The text with plain apostrophes and digits, and with no line break inside a word."""
    if text.isascii():
        return text
    text = text.replace("\u02bc", "’").replace("\u02bb", "’")
    text = _UNSPACED_DIGITS.sub(lambda digit: str(int(digit[0])), text)
    return _WRAP.sub("", text) if "\n" in text else text


def plain_quotes(text: str) -> str:
    """The text with straight double quotes in place of any language's. Apostrophes stay."""
    if text.isascii():
        return text
    return _IN_SINGLE_QUOTES.sub(r'"\1"', text).translate(_QUOTATION_MARKS)


def original_spans(text: str, spans: Sequence[Span]) -> Sequence[Span]:
    """From spans in ``regularised(text)`` to those in the text."""
    if text.isascii() or not (wraps := [match.span() for match in _WRAP.finditer(text)]):
        return spans
    dropped = [0, *accumulate(end - start for start, end in wraps)]
    places = [start - before for (start, _), before in zip(wraps, dropped, strict=False)]
    return [
        (start + dropped[bisect_right(places, start)], end + dropped[bisect_right(places, end - 1)])
        for start, end in spans
    ]


def token_spans(text: str, *, negations: bool = False) -> list[Span]:
    """The start and end of each token, in reading order. Tokens may overlap.

    An identifier gives its parts and then itself. A script that is written without spaces gives
    n-grams of its characters.
    """
    if text.isascii() and "_" not in text and "'" not in text:
        return list(map(re.Match.span, _ASCII_TOKEN.finditer(text)))
    spans: list[Span] = []
    for match in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text):
        kind = match.lastgroup or "word"
        if kind == "word":
            spans += _word_spans(match, negations)
        else:
            spans += _gram_spans(match[kind], match.start(), _SHORTER_GRAM[kind])
    return spans


def token_texts(text: str, *, negations: bool = False) -> list[str]:
    """The text at each of `token_spans`, several times quicker."""
    if text.isascii() and "_" not in text and "'" not in text:
        return _ASCII_TOKEN.findall(text)
    tokens = []
    for match in (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text):
        kind = match.lastgroup or "word"
        if kind == "word":
            tokens += [text[start:end] for start, end in _word_spans(match, negations)]
        elif _SIMPLE_RUN.fullmatch(run := match[kind]):
            tokens += [run[0], *chain.from_iterable(zip(map(add, run, run[1:]), run[1:]))]  # noqa: B905
        else:
            tokens += [run[start:end] for start, end in _gram_spans(run, 0, _SHORTER_GRAM[kind])]
    return tokens


def whole_word_spans(text: str) -> set[Span]:
    """The tokens that can be a word: the longest n-grams, and a kanji that stands among kana."""
    spans = token_spans(text)
    starts: dict[int, int] = {}
    ends: dict[int, int] = {}
    for start, end in spans:
        starts[end] = min(start, starts.get(end, start))
        ends[start] = max(end, ends.get(start, end))
    longest = {(start, end) for start, end in spans if (starts[end], ends[start]) == (start, end)}
    return longest | {kanji.span() for kanji in _LONE_KANJI.finditer(text)}


def _word_spans(match: re.Match[str], negations: bool) -> list[Span]:
    start, end = match.span("word")
    spans = [(start, end)]
    if "_" in match["word"]:
        spans[:0] = [part.span() for part in _IDENTIFIER_PART.finditer(match.string, start, end)]
    if negations and match.end() > end and match.string[end + 1] in "tT":
        spans.append((end, match.end()))
    return spans


def _gram_spans(run: str, start: int, shorter: int) -> Iterator[Span]:
    bounds = [start, *(start + character.end() for character in _GRAPHEME.finditer(run))]
    if len(bounds) <= shorter:
        yield start, bounds[-1]
    # In order of their ends, the grams of a phrase stay close to those of the text around it.
    for last in range(1, len(bounds)):
        for size in (shorter + 1, shorter):
            if size <= last:
                yield bounds[last - size], bounds[last]
