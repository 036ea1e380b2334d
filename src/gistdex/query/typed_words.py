"""The words of a query as they were typed, and what their capitals and their gaps say."""

from bisect import bisect_left
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache, partial
from itertools import pairwise
from typing import NamedTuple

from gistdex.text.memo import Memo
from gistdex.text.tokens import NEGATION, Span, is_unspaced, token_spans
from gistdex.text.words import Language, Word

_MOST_JOINED = 5
_FEW_WORDS = 3
"""In a longer query, capitals mark a word only if some other word has none."""
_WORDS_COMPARED = 50


_REMEMBERED = 50_000


class TypedWord:
    """A token of a query. Queries share it, and it is equal only to itself."""

    __slots__ = "is_function_word", "readings", "stems", "text", "word"

    def __init__(self, languages: Sequence[Language], text: str) -> None:
        self.text = text
        self.readings: tuple[tuple[Language, Word], ...] = ()
        """In each of the index's languages, the likeliest first."""
        self.stems: tuple[str, ...] = ()
        """Of all those, and of their variants."""
        self.is_function_word = True
        """In all of them."""
        for language in languages:
            self.readings += ((language, word := language.read(text)),)
            self.stems += word.stem, *word.variants
            self.is_function_word &= word.is_function_word
        self.word = self.readings[0][1]


class TypedText(NamedTuple):
    text: str
    words: list[TypedWord]
    spans: list[Span]


Join = tuple[str, Sequence[int], bool]
"""Words that a document may write as one: their stem, their places, and whether punctuation holds
them together. A symbol is a join of no words.
"""


class Emphasis(IntEnum):
    """How much a function word is meant."""

    NONE = 0
    NAME = 1
    """It has a capital that its place does not explain, as in "opens in May"."""
    ABBREVIATION = 2
    """It is in capitals, as "IT" and "US" are."""
    ALL = 3
    """It is quoted, or the query has nothing else."""


def typed_text(text: str, languages: Sequence[Language]) -> TypedText:
    known, spans = _known_words(*languages), token_spans(text, negations=True)
    words = [known[text[start:end]] for start, end in spans]
    if not text.isascii():  # Folding can leave nothing of a token.
        spans = [span for span, typed in zip(spans, words, strict=True) if typed.word.stem]
        words = [typed for typed in words if typed.word.stem]
    return TypedText(text, words, spans)


@lru_cache(16)
def _known_words(*languages: Language) -> Memo[str, TypedWord]:
    return Memo(partial(TypedWord, languages), _REMEMBERED)


def emphasis(place: int, query: TypedText) -> Emphasis:
    text, words, spans = query
    typed, others = words[place], words[:_WORDS_COMPARED]
    if typed.text.islower() or typed.word.text == NEGATION:
        return Emphasis.NONE
    is_short = len(words) <= _FEW_WORDS
    if len(typed.text) > 1 and typed.text.isupper():
        stands_out = is_short or any(w.text.isalpha() and not w.text.isupper() for w in others)
        return Emphasis.ABBREVIATION if stands_out else Emphasis.NONE
    if place == 0:  # "Will Smith", but not "Will it rain".
        is_name = is_short and not any(other.is_function_word for other in words[1:2])
    else:
        before = words[place - 1]
        is_name = (
            set(text[spans[place - 1][1] : spans[place][0]]).isdisjoint('.?!:"“\n')
            and (is_short or any(w.text.islower() and not w.is_function_word for w in others))
            and not (typed.text == "I" and before.is_function_word)  # "type I", but not "can I".
        )
    return Emphasis.NAME if is_name else Emphasis.NONE


def joins_of(query: TypedText, languages: Sequence[Language]) -> list[Join]:
    """What punctuation holds together, then neighbours, then the whole of a short query."""
    text, words, spans = query
    members: Sequence[int] = range(len(words))
    if "_" in text:  # An identifier's parts are there too.
        members = [place for place in members if "_" not in words[place].text]
    runs = _runs(query, members)
    written = list(runs.values())
    joins: dict[tuple[str, int], Join] = {}
    for language in languages:
        at = 0
        for chunk in text.split(" "):
            for stem, (start, end) in () if chunk.isalnum() else language.joins[chunk]:
                first, last = bisect_left(spans, (at + start,)), bisect_left(spans, (at + end,))
                joins[stem, at + start] = (
                    stem,
                    [p for p in range(first, last) if "_" not in words[p].text],
                    True,
                )
            at += len(chunk) + 1
        for run, word, stem in zip(runs, written, language.stems(written), strict=True):
            if word not in language.function_words:
                joins.setdefault((stem, spans[run[0]][0]), (stem, run, False))
    return list(joins.values())


def _runs(query: TypedText, members: Sequence[int]) -> dict[tuple[int, ...], str]:
    """The places of words that stand side by side, and those words written as one."""
    text, words, spans = query
    runs: dict[tuple[int, ...], str] = {}
    if not text.isascii() and any(is_unspaced(typed.text) for typed in words):
        return runs
    for a, b in pairwise(members):
        first, second = words[a], words[b]
        is_article = first.is_function_word and (second.is_function_word or len(first.text) == 1)
        is_ending = len(second.text) == 1 and second.text.isalpha() and first.text.isalpha()
        if not (is_article or is_ending) and text[spans[a][1] : spans[b][0]].isspace():
            runs[a, b] = first.word.text + second.word.text
    if 2 < len(members) <= _MOST_JOINED:
        runs[tuple(members)] = "".join([words[place].word.text for place in members])
    return runs
