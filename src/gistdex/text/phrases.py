"""Pairs of terms that stand side by side far more often than chance would have it."""

from dataclasses import replace

import numpy as np

from gistdex.text.corpus import Corpus

_FEWEST_OCCURRENCES, _TIMES_CHANCE = 5, 10


def likeliest_phrases(corpus: Corpus, most: int) -> list[str]:
    """The commonest first. A phrase is its two terms with a space between them."""
    pairs, counts = np.unique(_pairs(corpus), return_counts=True)
    firsts, seconds = np.divmod(pairs, len(corpus.terms))
    cf = np.bincount(corpus.tokens, minlength=len(corpus.terms))
    by_chance = cf[firsts] / len(corpus.tokens) * cf[seconds]
    kept = (pairs >= 0) & (counts >= np.maximum(_FEWEST_OCCURRENCES, _TIMES_CHANCE * by_chance))
    found = zip(-counts[kept], firsts[kept], seconds[kept], strict=True)
    ranked = sorted((count, f"{corpus.terms[a]} {corpus.terms[b]}") for count, a, b in found)
    return [phrase for _, phrase in ranked[:most]]


def with_phrases(corpus: Corpus, phrases: list[str]) -> Corpus:
    """The corpus with each of the phrases as one more token, after its second word."""
    columns = dict(zip(corpus.terms, range(len(corpus.terms)), strict=True))
    keyed = sorted(
        (columns[first] * len(columns) + columns[second], phrase)
        for phrase in phrases
        for first, second in [phrase.split(" ")]
        if first in columns and second in columns
    )
    if not keyed:
        return corpus
    keys, pairs = np.array([key for key, _ in keyed]), _pairs(corpus)
    places = keys.searchsorted(pairs)
    ends = np.flatnonzero(keys.take(places, mode="clip") == pairs)
    return replace(
        corpus,
        terms=[*corpus.terms, *(phrase for _, phrase in keyed)],
        tokens=np.insert(corpus.tokens, ends + 1, len(columns) + places[ends]),
        offsets=corpus.offsets + ends.searchsorted(corpus.offsets),
    )


def _pairs(corpus: Corpus) -> np.ndarray:
    """A number for each token and the one before it; -1 at the start of a passage."""
    pairs = np.roll(corpus.tokens, 1).astype(np.int64) * len(corpus.terms) + corpus.tokens
    pairs[corpus.offsets[:-1][corpus.lengths > 0]] = -1
    return pairs
