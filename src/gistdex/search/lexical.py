"""Lexical scores, computed from stored term ids."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gistdex.arrays import pair_counts
from gistdex.retrieval.ranking.idf import bm25_idf, classic_idf
from gistdex.text.corpus import term_counts

K1, B = 1.5, 0.75
SMOOTHING = 0.7
_FILTER_SIZE = 1 << 14

TermScores = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each pair of a text and a query term that it holds: their positions, and the score."""


@dataclass(frozen=True)
class QueryTerms:
    """Parallel arrays, ascending by id."""

    ids: np.ndarray
    weights: np.ndarray
    df: np.ndarray
    cf: np.ndarray


@dataclass(frozen=True)
class Texts:
    """Documents or passages as term ids laid end to end, and the collection that they are from."""

    tokens: np.ndarray
    offsets: np.ndarray
    documents: int
    collection_tokens: int
    mean_length: float
    document_frequencies: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]


class Matches:
    """Where a query's terms occur in some texts."""

    def __init__(self, query: QueryTerms, texts: Texts) -> None:
        self.query, self.texts = query, texts
        # A small table by low bits rules out nearly all tokens, far quicker than a search would.
        possible = np.zeros(_FILTER_SIZE, bool)
        possible[query.ids & (_FILTER_SIZE - 1)] = True
        places = possible.take(texts.tokens & (_FILTER_SIZE - 1)).nonzero()[0]
        tokens = texts.tokens[places]
        terms = query.ids.searchsorted(tokens)
        real = query.ids.take(terms, mode="clip") == tokens
        self.places = places[real]
        """Each occurrence's position in `texts.tokens`."""
        self.terms = terms[real]
        """Its term's position in the query."""
        self.owners = texts.offsets.searchsorted(self.places, "right") - 1
        """Its text's position."""

    def counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of a text and a query term that it holds: the two positions, and tf."""
        return pair_counts((self.owners << 32) | self.terms)

    def by_text(self, owners: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(owners, values, len(self.texts)).astype(float, copy=False)


def bm25_terms(matches: Matches) -> TermScores:
    """weight(w) idf(w) tf / (tf + k1 (1 - b + b length / mean length)), as in Lucene."""
    query, texts = matches.query, matches.texts
    owners, terms, tf = matches.counts()
    weights = query.weights * bm25_idf(query.df, texts.documents)
    saturation = K1 * (1 - B + B / texts.mean_length * texts.lengths)
    return owners, terms, weights[terms] * tf / (tf + saturation[owners])


def tfidf_terms(matches: Matches) -> TermScores:
    """Keller & Bengio's: the cosine of a binary query and document weights tf log(N / df)."""
    query, texts = matches.query, matches.texts
    owners, terms, tf = term_counts(texts.tokens, texts.offsets)
    weights = tf * classic_idf(texts.document_frequencies(terms), texts.documents)
    norms = np.maximum(np.sqrt(matches.by_text(owners, weights**2) * len(query.ids)), 1e-12)
    owners, terms, tf = matches.counts()
    return owners, terms, tf * classic_idf(query.df, texts.documents)[terms] / norms[owners]


def lm_terms(matches: Matches) -> TermScores:
    """Query likelihood with Jelinek-Mercer smoothing, over that of a text with no query term:

    weight(w) log(1 + (1 - lambda) tf / length / (lambda P(w | collection)))
    """
    query, texts = matches.query, matches.texts
    owners, terms, tf = matches.counts()
    background = SMOOTHING * query.cf / texts.collection_tokens
    own = (1 - SMOOTHING) * tf / texts.lengths[owners]
    return owners, terms, query.weights[terms] * np.log1p(own / background[terms])


TERM_SCORES = {"bm25": bm25_terms, "tfidf": tfidf_terms, "lm": lm_terms}


def _summed(term_scores: Callable[[Matches], TermScores]) -> Callable[[Matches], np.ndarray]:
    def score(matches: Matches) -> np.ndarray:
        owners, _, values = term_scores(matches)
        return matches.by_text(owners, values)

    return score


LEXICAL_SCORES = {name: _summed(term_scores) for name, term_scores in TERM_SCORES.items()}
