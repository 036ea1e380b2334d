"""Correcting words that the index lacks, with the collection's own."""

import math
import string
from collections.abc import Sequence

from gistdex.arrays import unit_rows
from gistdex.retrieval.reader import IndexReader
from gistdex.retrieval.related_words import centre_of
from gistdex.store.sqlite.lexicon import Spelling

_SHORTEST, _SHORTEST_FOR_TWO_EDITS, _LONGEST = 4, 8, 32
_SHORTEST_UNMISTAKABLE = 6
_MOST_CORRECTED = 20
_SUITED = 0.3
_CONTEXT_WEIGHT = 10.0
_FIRST_LETTER_COST = 2.0


def corrections(reader: IndexReader, words: Sequence[str], terms: Sequence[str]) -> dict[str, str]:
    """For those of the lower-case `words` that have one. `terms` are the whole query's."""
    eligible = [word for word in words if _SHORTEST <= len(word) <= _LONGEST and word.isalpha()]
    missing = reader.missing_words(eligible) if eligible else ()
    found = {}
    for word in [word for word in missing if reader.analyzer.term(word)][:_MOST_CORRECTED]:
        term = reader.analyzer.term(word)
        if reader.statistics([term]).terms:
            candidates = _same_term(reader, word, term)
        elif reader.learned and reader.learned.encoder.vocabulary.columns([term])[0] >= 0:
            continue  # A model that was learned elsewhere vouches for it.
        else:
            candidates = _other_terms(reader, word)
        if candidates and (best := _likeliest(reader, word, candidates, terms)):
            found[word] = best
    return found


def _same_term(reader: IndexReader, word: str, term: str) -> list[Spelling]:
    """The search finds this word anyway. Unless it goes wrong inside, it is just another form."""
    start = word[: max(len(term) - 2, 2)]
    return [
        spelling
        for spelling in reader.spellings_near(word, start)
        if spelling.term == term and spelling.word[-1] == word[-1]
    ]


def _other_terms(reader: IndexReader, word: str) -> list[Spelling]:
    edits = _edits(word, _alphabet(reader, word))
    if not reader.analyzer.stop_words.isdisjoint(edits):
        return []
    if found := reader.spellings(sorted(edit for edit in edits if len(edit) >= _SHORTEST)):
        return found
    return reader.spellings_near(word, word[:3]) if len(word) >= _SHORTEST_FOR_TWO_EDITS else []


def _alphabet(reader: IndexReader, word: str) -> set[str]:
    """The letters of this word's script. Some, such as ß, start no word but are in stop words."""
    blocks = {ord(letter) >> 8 for letter in word}
    known = {*reader.initials(), *"".join(reader.analyzer.stop_words), *string.ascii_lowercase}
    return {*word, *(c for c in known if ord(c) >> 8 in blocks and c.isalpha())}


def _edits(word: str, alphabet: set[str]) -> set[str]:
    """With one letter dropped, added, changed, or swapped with the next."""
    edits = set()
    for cut in range(len(word) + 1):
        head, tail = word[:cut], word[cut:]
        rest = tail[1:]
        edits |= {head + rest, head + tail[1:2] + tail[:1] + tail[2:]}
        edits.update([head + letter + end for letter in alphabet for end in (tail, rest)])
    return edits


def _likeliest(
    reader: IndexReader, word: str, candidates: list[Spelling], terms: Sequence[str]
) -> str | None:
    """A common word, one that starts as typed, and one that suits the rest of the query.

    Short words are often a letter apart, as "alien" and "align" are. If the query finds something
    as it is, a letter of a short word is changed only where the context calls for it.
    """
    cosines = _cosines(reader, candidates, terms)
    wary = len(word) < _SHORTEST_UNMISTAKABLE and bool(reader.statistics(terms).terms)
    scored = [
        (math.log(df) + _CONTEXT_WEIGHT * cosine - _FIRST_LETTER_COST * (new[0] != word[0]), new)
        for (new, _, df), cosine in zip(candidates, cosines, strict=True)
        if not (wary and cosine < _SUITED and _one_letter_differs(word, new))
    ]
    return max(scored)[1] if scored else None


def _cosines(reader: IndexReader, candidates: list[Spelling], terms: Sequence[str]) -> list[float]:
    encoder = reader.learned and reader.learned.encoder
    if not encoder or (centre := centre_of(encoder, terms)) is None:
        return [0.0] * len(candidates)
    columns = encoder.vocabulary.columns([candidate.term for candidate in candidates])
    return (unit_rows(encoder.word_vectors()[columns]) @ centre * (columns >= 0)).tolist()


def _one_letter_differs(word: str, other: str) -> bool:
    return len(word) == len(other) and sum(map(str.__ne__, word, other)) == 1
