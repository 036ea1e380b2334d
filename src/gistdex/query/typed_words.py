"""The words of a query as they were typed, and what their capitals and their gaps say."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from gistdex.text.tokens import NEGATION, Span, is_unspaced, token_spans
from gistdex.text.words import Language, Word

_MOST_JOINED = 5
_FEW_WORDS = 3
"""In a longer query, capitals mark a word only if some other word has none."""
_WORDS_COMPARED = 50


@dataclass(slots=True)
class TypedWord:
    text: str
    span: Span
    readings: list[tuple[Language, Word]]
    """In each of the index's languages, the likeliest first."""
    word: Word
    """The first of those."""
    is_function_word: bool
    """In all of them."""

    # What weighting finds out.
    term: str = ""
    forms: list[str] = field(default_factory=list)
    worth: float = 0.0
    is_minor: bool = False
    is_joined: bool = False


class Join(NamedTuple):
    """Words that a document may write as one. A symbol is a join of no words."""

    stem: str
    words: Sequence[TypedWord]
    is_punctuated: bool


class Emphasis(IntEnum):
    """How much a function word is meant."""

    NONE = 0
    NAME = 1
    """It has a capital that its place does not explain, as in "opens in May"."""
    ABBREVIATION = 2
    """It is in capitals, as "IT" and "US" are."""
    ALL = 3
    """It is quoted, or the query has nothing else."""


def typed_words(text: str, languages: Sequence[Language]) -> list[TypedWord]:
    found = []
    for span in token_spans(text, negations=languages[0].version > 1):
        token = text[span[0] : span[1]]
        readings = [(language, language.words[token]) for language in languages]
        if (word := readings[0][1]).stem:
            is_function_word = word.is_function_word and all(
                w.is_function_word for _, w in readings
            )
            found.append(TypedWord(token, span, readings, word, is_function_word))
    return found


def emphasis(place: int, words: Sequence[TypedWord], text: str) -> Emphasis:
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
            set(text[before.span[1] : typed.span[0]]).isdisjoint('.?!:"“\n')
            and (is_short or any(w.text.islower() and not w.is_function_word for w in others))
            and not (typed.text == "I" and before.is_function_word)  # "type I", but not "can I".
        )
    return Emphasis.NAME if is_name else Emphasis.NONE


def joins_of(text: str, words: Sequence[TypedWord], languages: Sequence[Language]) -> list[Join]:
    """What punctuation holds together, then neighbours, then the whole of a short query."""
    members = [typed for typed in words if "_" not in typed.text]  # Its parts are there too.
    starts = [typed.span[0] for typed in members]
    joins: dict[tuple[str, int], Join] = {}
    for language in languages:
        for stem, (start, end) in language.joined(text):
            inside = members[bisect_left(starts, start) : bisect_left(starts, end)]
            joins[stem, start] = Join(stem, inside, True)
        for run in _runs(members, text):
            stem = language.content_stem("".join([typed.word.text for typed in run]))
            joins.setdefault((stem, run[0].span[0]), Join(stem, run, False))
    return [join for join in joins.values() if join.stem]


def _runs(words: Sequence[TypedWord], text: str) -> Iterator[Sequence[TypedWord]]:
    if not text.isascii() and any(is_unspaced(typed.text) for typed in words):
        return
    for first, second in pairwise(words):
        is_article = first.is_function_word and (second.is_function_word or len(first.text) == 1)
        is_ending = len(second.text) == 1 and second.text.isalpha() and first.text.isalpha()
        if not (is_article or is_ending) and text[first.span[1] : second.span[0]].isspace():
            yield first, second
    if 2 < len(words) <= _MOST_JOINED:
        yield words
