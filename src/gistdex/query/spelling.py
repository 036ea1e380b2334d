"""Correcting words that the index lacks, with the collection's own.

A word that no document has may be a slip, a word of the language, or a name that the collection
never mentions. A dictionary tells the words of the language, which are left alone. The shorter any
other is, and the more words there are, the likelier it is to lie one letter from another by chance,
as "htmx" does from "html". So a short word needs more evidence before it is changed.
"""

import math
from bisect import bisect_left
from collections.abc import Container, Sequence
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from gistdex._util.deadline import checkpoint
from gistdex.engine import is_near
from gistdex.query.lexicon import Lexicon, Spelling
from gistdex.query.parsed import Query
from gistdex.query.rules import Alteration
from gistdex.query.weighting import WeightedQuery
from gistdex.text.analyzer import Analyzer

_SHORTEST, _SHORTEST_FOR_TWO_EDITS, _LONGEST = 4, 8, 32
_SHORTEST_UNMISTAKABLE = 6
_MOST_CORRECTED = 20
_FEW_WORDS = 3
"""In a longer query, the other words find enough, so nothing is offered for a missing one."""
_DICTIONARIES = {
    "arabic": "ar", "basque": "eu", "dutch": "nl", "french": "fr", "german": "de", "italian": "it",
    "persian": "fa", "portuguese": "pt", "russian": "ru", "spanish": "es",
}  # fmt: skip
_SUITED = 0.3
_CONTEXT_WEIGHT = 10.0
_FIRST_LETTER_COST = 2.0
_COMMON_ENOUGH, _MANY_TOKENS = 5, 10_000
_VOWELS = set("aeiouy")
_KEYS = {
    letter: (row, column + row / 2.5)
    for row, letters in enumerate(["qwertyuiop", "asdfghjkl", "zxcvbnm"])
    for column, letter in enumerate(letters)
}


class Respelled(NamedTuple):
    text: str
    """The query with its slips put right."""
    changes: list[Alteration]
    offers: list[str]
    """A sentence for each word of the language that the collection lacks, if it has one like it."""


def respelled(
    visible: Lexicon, text: str, query: Query, analysed: WeightedQuery, kept: Container[str]
) -> Respelled:
    """Words with a `kept` term stay."""
    analyzer = visible.reader.analyzer
    if not ((eligible := _correctable(query, analyzer)) and (missing := visible.missing(eligible))):
        return Respelled(text, [], [])
    missing = [word for word in missing if (term := analyzer.term(word)) and term not in kept]
    better, offers, is_short = {}, [], len(analysed.terms) <= _FEW_WORDS
    for word in missing[:_MOST_CORRECTED]:
        checkpoint()
        is_found = _is_found(visible, word, analysed)
        if not _is_a_word(word, analyzer.language):
            if correction := _correction(visible, word, analysed, is_found):
                better[word] = correction
        elif not is_found and is_short and (near := _other_terms(visible, word)):
            offers.append(f"for {word}, did you mean {max(near, key=attrgetter('df')).word}?")
    if better and len(better) < len(missing) and not visible.frequencies(analysed.terms):
        # The subject is foreign to the collection, so "helm chart" is not about "char".
        better = {word: new for word, new in better.items() if len(word) >= _SHORTEST_UNMISTAKABLE}
    return Respelled(*_replaced(text, query, better, analyzer) if better else (text, []), offers)


@lru_cache(10_000)
def _is_a_word(word: str, languages: str) -> bool:
    """Any language borrows from English. Folding has made ss of the German ß."""
    codes = [*filter(None, map(_DICTIONARIES.get, languages.split(","))), "en"]
    forms = {word.encode(), word.replace("ss", "ß").encode()}
    return any(_has_key(_dictionary(code), form) for code in codes for form in forms)


def _has_key(dictionary: bytes, word: bytes) -> bool:
    def key_after(offset: int) -> bytes:
        start = dictionary.index(b'\n"', offset) + 2
        return dictionary[start : dictionary.index(b'"', start)]

    last = dictionary.rindex(b'\n"')
    return key_after(bisect_left(range(last), word, key=key_after)) == word


@cache
def _dictionary(code: str) -> bytes:
    """A JSON object that pyspellchecker ships, whose keys are the words in lower case, sorted and
    each on a line.

    Searching it as it is saves the time and the memory that the library takes to parse it.
    """
    import gzip
    import pkgutil

    return gzip.decompress(pkgutil.get_data("spellchecker", f"resources/{code}.json.gz") or b"")


def _correctable(query: Query, analyzer: Analyzer) -> list[str]:
    """The words that are corrected if no document has them."""
    typed = {word for chunk in query.rewritable_text.split() for word in _words(analyzer, chunk)}
    return sorted([word for word in typed if _SHORTEST <= len(word) <= _LONGEST and word.isalpha()])


def _words(analyzer: Analyzer, chunk: str) -> list[str]:
    """The words of a chunk that could be misspelt."""
    if chunk.isascii() and chunk.isalpha():
        return [analyzer.word(chunk)]
    return [] if "_" in chunk else analyzer.words(chunk)


def _replaced(
    text: str, query: Query, better: dict[str, str], analyzer: Analyzer
) -> tuple[str, list[Alteration]]:
    changes: dict[str, Alteration] = {}
    parts, done, shouted = [], 0, text.isupper() and len(text.split()) > 1
    for piece in query.pieces:
        for _, word, start, end in analyzer.tokens(piece.text) if piece.may_be_rewritten else ():
            typed = piece.text[start:end]
            # Capitals in a query that is not all capitals mark a name or an acronym.
            is_name = typed[1:] != typed[1:].lower() and not shouted
            if word in better and not is_name and piece.start + start >= done:
                parts += [text[done : piece.start + start], better[word]]
                done = piece.start + end
                changes.setdefault(word, Alteration("spelling", typed, (better[word],)))
    return "".join([*parts, text[done:]]), list(changes.values())


def _is_found(visible: Lexicon, word: str, analysed: WeightedQuery) -> bool:
    """Whether the search finds the word anyway: in another form, in a field, or written apart."""
    term = visible.reader.analyzer.term(word)
    forms = [form for one in analysed.words if one.term == term for form in one.forms]
    return bool(visible.frequencies([term, *forms]))


def _correction(visible: Lexicon, word: str, analysed: WeightedQuery, is_found: bool) -> str | None:
    term = visible.reader.analyzer.term(word)
    if is_found:
        candidates = _same_term(visible, word, term) if visible.frequencies([term]) else []
    else:  # A model that was learned elsewhere vouches for its words.
        candidates = [] if visible.is_learned(term) else _other_terms(visible, word)
    return _likeliest(visible, word, candidates, analysed.terms) if candidates else None


def _same_term(visible: Lexicon, word: str, term: str) -> list[Spelling]:
    """The search finds this word anyway. Unless it goes wrong inside, it is just another form."""
    near = visible.spellings_near(word, 2, fixed=max(len(term) - 2, 2))
    return [one for one in near if one.term == term and one.word[-1] == word[-1]]


def _other_terms(visible: Lexicon, word: str) -> list[Spelling]:
    if is_near(word, visible.reader.analyzer.stop_words, 1):
        return []
    found = [one for one in visible.spellings_near(word, 1) if len(one.word) >= _SHORTEST]
    if found or len(word) < _SHORTEST_FOR_TWO_EDITS:
        return found
    return visible.spellings_near(word, 2, fixed=3)


def _likeliest(
    visible: Lexicon, word: str, candidates: list[Spelling], terms: Sequence[str]
) -> str | None:
    """A common word, one that starts as typed, and one that suits the rest of the query.

    A short word is changed only by a usual slip, or where the context calls for it.
    """
    from gistdex.query.related_words import cosines_with  # It needs NumPy.

    cosines = cosines_with(visible.reader.learned, [one.term for one in candidates], terms)
    has_hits = len(word) < _SHORTEST_UNMISTAKABLE and bool(visible.frequencies(terms))
    has_many_words = visible.reader.totals.length >= _MANY_TOKENS
    is_short = has_hits or len(word) < (_SHORTEST_UNMISTAKABLE if has_many_words else _SHORTEST + 1)
    scored = [
        (math.log(df) + _CONTEXT_WEIGHT * cosine - _FIRST_LETTER_COST * (new[0] != word[0]), new)
        for (new, _, df), cosine in zip(candidates, cosines, strict=True)
        if not is_short or cosine >= _SUITED or _is_usual_slip(word, new, df, has_hits)
    ]
    return max(scored)[1] if scored else None


def _is_usual_slip(word: str, meant: str, df: int, has_hits: bool) -> bool:
    """Whether the one edit is a usual slip. `has_hits` says that the query has hits as it is."""
    if len(word) != len(meant):
        is_doubled = [*map(itemgetter(0), groupby(word))] == [*map(itemgetter(0), groupby(meant))]
        return is_doubled or len(word) > _SHORTEST or df >= _COMMON_ENOUGH
    differing = [{a, b} for a, b in zip(word, meant, strict=True) if a != b]
    if len(differing) != 1:  # Two letters are swapped.
        return True
    is_likely = differing[0] <= _VOWELS or _are_neighbouring_keys(*differing[0])
    return is_likely and word[0] == meant[0] and not has_hits


def _are_neighbouring_keys(letter: str, other: str) -> bool:
    """Letters of other keyboards may be."""
    if not (letter in _KEYS and other in _KEYS):
        return True
    return math.dist(_KEYS[letter], _KEYS[other]) < 1.3
