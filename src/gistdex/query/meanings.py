"""The words of a query as they were typed, and what each stands for in a collection.

A word has several forms in a collection. Their counts are pooled, as BM25F pools those of fields,
so a document gains little by writing the word in two ways. They share the idf of all of them
together, so a rare way to write a common word does not outrank the word itself.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache, partial
from itertools import accumulate, compress, count, pairwise
from operator import not_
from typing import Any, NamedTuple

from gistdex.engine.plan import Role
from gistdex.query.forms import COMPOUND_SHARE, VARIANT_SHARE, Forms
from gistdex.text import compounds
from gistdex.text.fields import ID, TITLE
from gistdex.text.memo import Memo, lazy
from gistdex.text.terms import capitals_term, field_term, spelling_term
from gistdex.text.tokens import NEGATION, Span, is_unspaced, token_spans, token_texts
from gistdex.text.words import Language, Word

FUNCTION_WORD_WEIGHT, LOOSE_PART_SHARE = 0.1, 0.3

_ROW_NUMBER = re.compile(r"\d{1,4}")
_ROW_NUMBER_SHARE = 0.1
"""Among other words, a small number is seldom meant as an id."""
_FEW_WORDS = 3
"""In a longer query, capitals mark a word only if some other word has none."""
_MOST_JOINED, _WORDS_COMPARED, _REMEMBERED = 5, 50, 50_000


class TypedWord:
    """A token of a query. Queries share it, and it is equal only to itself."""

    __slots__ = "is_function_word", "readings", "stems", "text", "word"

    def __init__(self, languages: Sequence[Language], text: str) -> None:
        self.text = text
        self.readings: tuple[tuple[Language, Word], ...] = ()
        """The word in each of the index's languages, the likeliest first."""
        self.stems: tuple[str, ...] = ()
        """The stems of those readings, and of their variants."""
        self.is_function_word = True
        """Whether it is a function word in every language."""
        for language in languages:
            self.readings += ((language, word := language.read(text)),)
            self.stems += word.stem, *word.variants
            self.is_function_word &= word.is_function_word
        self.word = self.readings[0][1]


class TypedText:
    def __init__(self, text: str, languages: Sequence[Language]) -> None:
        known = _known_words(*languages)
        self.text = text
        self.words = self._tokens = list(map(known.__getitem__, token_texts(text, negations=True)))
        if not text.isascii():  # Folding can leave nothing of a token.
            self.words = [typed for typed in self._tokens if typed.word.stem]

    @lazy
    def spans(self) -> list[Span]:
        """Where the words are. Most queries never ask."""
        spans = token_spans(self.text, negations=True)
        if self.words is self._tokens:
            return spans
        return [span for span, typed in zip(spans, self._tokens, strict=True) if typed.word.stem]


Join = tuple[str, Sequence[int], bool]
"""Words that a document may write as one: their stem, their places, and whether punctuation holds
them together. A symbol is a join of no words.
"""


class Emphasis(IntEnum):
    """How much a function word is meant."""

    NONE = 0
    NAME = 1
    """The word has a capital that its place does not explain, as in "opens in May"."""
    ABBREVIATION = 2
    """The word is in capitals, as "IT" and "US" are."""
    ALL = 3
    """The word is quoted, or the query has nothing else."""


@lru_cache(16)
def _known_words(*languages: Language) -> Memo[str, TypedWord]:
    return Memo(partial(TypedWord, languages), _REMEMBERED)


def emphasis(place: int, query: TypedText) -> Emphasis:
    words = query.words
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
        before, text, spans = words[place - 1], query.text, query.spans
        is_name = (
            set(text[spans[place - 1][1] : spans[place][0]]).isdisjoint('.?!:"“\n')
            and (is_short or any(w.text.islower() and not w.is_function_word for w in others))
            and not (typed.text == "I" and before.is_function_word)  # "type I", but not "can I".
        )
    return Emphasis.NAME if is_name else Emphasis.NONE


def punctuated_joins(query: TypedText, languages: Sequence[Language]) -> list[Join]:
    """What punctuation holds together, and the symbols."""
    chunks, words = query.text.split(" "), query.words
    lengths = list(accumulate(map(len, chunks), initial=0))
    joins: dict[tuple[str, int], Join] = {}
    for language in languages:
        for number in compress(count(), map(not_, map(str.isalnum, chunks))):
            for stem, (start, end) in language.joins[chunks[number]]:
                at, spans = number + lengths[number], query.spans
                first, last = bisect_left(spans, (at + start,)), bisect_left(spans, (at + end,))
                places = [place for place in range(first, last) if "_" not in words[place].text]
                joins[stem, at + start] = stem, places, True
    return list(joins.values())


def spaced_joins(query: TypedText, languages: Sequence[Language]) -> list[Join]:
    """The joins of each two words that stand side by side, and of all the words if few."""
    text, words, spans = query.text, query.words, query.spans
    if not text.isascii() and any(is_unspaced(typed.text) for typed in words):
        return []
    # An identifier with underscores is there as its parts too.
    members = [place for place, typed in enumerate(words) if "_" not in typed.text]
    runs: dict[tuple[int, ...], str] = {}
    for a, b in pairwise(members):
        first, second = words[a], words[b]
        is_article = first.is_function_word and (second.is_function_word or len(first.text) == 1)
        is_ending = len(second.text) == 1 and second.text.isalpha() and first.text.isalpha()
        if not (is_article or is_ending) and text[spans[a][1] : spans[b][0]].isspace():
            runs[a, b] = first.word.text + second.word.text
    if 2 < len(members) <= _MOST_JOINED:
        runs[tuple(members)] = "".join([words[place].word.text for place in members])
    written, joins = list(runs.values()), dict[tuple[str, int], Join]()
    for language in languages:
        for run, word, stem in zip(runs, written, language.stems(written), strict=True):
            if word not in language.function_words:
                joins.setdefault((stem, run[0]), (stem, run, False))
    return list(joins.values())


class Meaning(NamedTuple):
    """What one word stands for, whatever the others are. Searches share it."""

    text: str
    """The word as it was typed."""
    term: str
    forms: tuple[str, ...]
    """The collection's terms that find it. With none, no document has the word."""
    is_minor: bool = False
    """Whether it is a function word that the query does not stress."""
    idf: float = 0.0
    pools: tuple[Any, ...] = ()
    """Its terms with their weights, in the form that the engine's `Weights` adds up."""
    is_read: bool = False
    """Whether a model reads its term."""
    spellings: tuple[tuple[str, str], ...] = ()
    """Each of its stems that has several spellings, with the term of the one that was typed."""
    is_misspelt: bool = False
    """Whether no text spells it so."""
    searches: int = 0
    """In how many languages it was looked for in compounds."""


def content_word(
    collection: Forms,
    typed: TypedWord,
    field: str,
    is_alone: bool,
    most_searches: int,
    is_match: bool,
) -> Meaning:
    is_plain, searches, role = field in ("", TITLE), 0, Role.MATCH if is_match else Role.SUPPORT
    own: dict[str, float] = {}
    forms: dict[str, float] = {}
    pieces: dict[str, float] = {}  # Where documents have all of "model2x", "2x" is no form of it.
    function: dict[str, float] = {}  # It can be one in another of the index's languages.
    stems, spellings = [], {}
    for language, word in typed.readings:
        if word.is_function_word and collection.df(word.term):
            function[word.term] = FUNCTION_WORD_WEIGHT
        if word.is_function_word and is_plain:
            continue
        own |= (whole := collection.of(word.stem, field))
        stems.append(word.stem)
        if word.stem in whole and word.has_other_spellings:
            spellings[word.stem] = spelling_term(word.stem, word.text)
        for stem in word.variants:
            shares = {t: VARIANT_SHARE * share for t, share in collection.of(stem, field).items()}
            (pieces if whole and word.parts and word.text.isascii() else forms).update(shares)
        if searches < most_searches and language.name in compounds.LANGUAGES:
            searches += 1
            forms |= collection.compounds_with(word, language, field)
    forms |= own
    stem = next(filter(forms.__contains__, stems), stems[0])
    if not is_alone and is_plain and _ROW_NUMBER.fullmatch(stem) and field_term(stem, ID) in forms:
        forms[field_term(stem, ID)] *= _ROW_NUMBER_SHARE
    idf = collection.pooled_idf(forms | dict.fromkeys(function, 1.0))
    found, pools = (*forms, *pieces) if is_match else (), collection.pools(forms, idf, role)
    if pieces:
        pools += collection.pools(pieces, LOOSE_PART_SHARE * collection.pooled_idf(pieces), role)
    if function:
        role = Role.MATCH if is_alone and not found else Role.SUPPORT
        pools += collection.pools(function, collection.pooled_idf(function), role)
    is_read = is_plain and (is_alone or not typed.word.is_function_word)
    is_misspelt = not collection.df(spellings.get(stem, stem))
    return Meaning(
        typed.text,
        stem,
        found,
        False,
        idf,
        pools,
        is_read,
        (*spellings.items(),),
        is_misspelt,
        searches,
    )


def function_word(
    collection: Forms, typed: TypedWord, field: str, is_quoted: bool, stress: Emphasis
) -> Meaning:
    word = typed.word
    usual = {word.term: 1.0} if collection.df(word.term) else {}
    slight = FUNCTION_WORD_WEIGHT * collection.pooled_idf(usual)
    if not stress:
        return Meaning(
            typed.text,
            word.term,
            (*usual,),
            True,
            slight,
            collection.pools(usual, slight, Role.SUPPORT),
        )
    role, found = Role.MATCH if stress > Emphasis.NAME else Role.SUPPORT, ()
    if collection.df(capitals := capitals_term(word.stem, typed.text)):
        # "IT" is not "it", whereas "May" can be written "may".
        is_other_word = len(typed.text) > 1 and typed.text.isupper() and not is_quoted
        found = collection.pools(usual, slight, Role.SUPPORT if is_other_word else role)
        usual = {capitals: 1.0}
    others = {} if is_quoted else collection.of(word.stem, field)
    shares = usual | {term: min(share, COMPOUND_SHARE) for term, share in others.items()}
    idf = collection.pooled_idf(shares)
    return Meaning(
        typed.text, word.term, (*shares,), False, idf, found + collection.pools(shares, idf, role)
    )
