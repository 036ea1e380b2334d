"""Correcting words that the index lacks, with the collection's own."""

import math
import string
from collections.abc import Sequence

import numpy as np

from gistdex.models.contract import unit_rows
from gistdex.retrieval.shard import Shard
from gistdex.retrieval.words import centre_of
from gistdex.store.lexicon import Spelling

_SHORTEST, _SHORTEST_FOR_TWO_EDITS, _LONGEST = 4, 8, 32
_MOST_CORRECTED = 20
_CONTEXT_WEIGHT = 10.0
_FIRST_LETTER_COST = 2.0


def corrections(shard: Shard, words: Sequence[str], terms: Sequence[str]) -> dict[str, str]:
    """For those of the lower-case `words` that have one. `terms` are the whole query's."""
    eligible = [word for word in words if _SHORTEST <= len(word) <= _LONGEST and word.isalpha()]
    missing = shard.missing_words(eligible) if eligible else ()
    found = {}
    for word in [word for word in missing if shard.analyzer.term(word)][:_MOST_CORRECTED]:
        term = shard.analyzer.term(word)
        if shard.statistics([term]).terms:
            candidates = _same_term(shard, word, term)
        elif shard.learned and shard.learned.encoder.vocabulary.columns([term])[0] >= 0:
            continue  # A model that was learned elsewhere vouches for it.
        else:
            candidates = _other_terms(shard, word)
        if candidates:
            found[word] = _likeliest(shard, word, candidates, terms)
    return found


def _same_term(shard: Shard, word: str, term: str) -> list[Spelling]:
    """The search finds this word anyway. Unless it goes wrong inside, it is just another form."""
    start = word[: max(len(term) - 2, 2)]
    return [
        spelling
        for spelling in shard.spellings_near(word, start)
        if spelling.term == term and spelling.word[-1] == word[-1]
    ]


def _other_terms(shard: Shard, word: str) -> list[Spelling]:
    edits = _edits(word, _alphabet(shard, word))
    if not shard.analyzer.stop_words.isdisjoint(edits):
        return []
    if found := shard.spellings(sorted(edits)):
        return found
    return shard.spellings_near(word, word[:3]) if len(word) >= _SHORTEST_FOR_TWO_EDITS else []


def _alphabet(shard: Shard, word: str) -> set[str]:
    """The letters of this word's script. Some, such as ß, start no word but are in stop words."""
    blocks = {ord(letter) >> 8 for letter in word}
    known = {*shard.initials(), *"".join(shard.analyzer.stop_words), *string.ascii_lowercase}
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


def _likeliest(shard: Shard, word: str, candidates: list[Spelling], terms: Sequence[str]) -> str:
    """A common word, one that starts as typed, and one that suits the rest of the query."""
    scores = np.array(
        [math.log(c.df) - _FIRST_LETTER_COST * (c.word[0] != word[0]) for c in candidates]
    )
    encoder = shard.learned and len(candidates) > 1 and shard.learned.encoder
    if encoder and (centre := centre_of(encoder, terms)) is not None:
        columns = encoder.vocabulary.columns([candidate.term for candidate in candidates])
        cosines = unit_rows(encoder.word_vectors()[columns]) @ centre
        scores += _CONTEXT_WEIGHT * cosines * (columns >= 0)
    return min(zip(-scores, (candidate.word for candidate in candidates), strict=True))[1]
