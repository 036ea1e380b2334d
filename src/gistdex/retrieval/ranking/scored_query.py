"""A query as the arrays that the kernels read."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.idf import bm25l_idf
from gistdex.store.sqlite.lexicon import Term
from gistdex.text.terms import QUALIFIER, SPELLING, stem_of


class ScoredQuery(NamedTuple):
    """In one shard. Each of the query's *words* is one or more terms, whose counts are pooled."""

    ids: np.ndarray
    """Of the terms that the shard has, ascending."""
    words: np.ndarray
    """By term, its word."""
    shares: np.ndarray
    """By term, what an occurrence adds to its word's count."""
    nearness: np.ndarray
    """The same in the extended score, in which the words near a word count too."""
    is_matching: np.ndarray
    """By term. A text that has none of these has a plain score of 0."""
    weights: np.ndarray
    """By word, as are the rest: weight x idf."""
    extended_weights: np.ndarray
    follows: np.ndarray
    """The word before this one in the query, or -1."""
    pair_weights: np.ndarray

    @classmethod
    def of(cls, plan: Plan, held: Mapping[str, Term]) -> Self:
        """`held` has the shard's ids, and the plan the whole collection's counts."""
        counted, documents, p = plan.statistics.terms, plan.statistics.documents, plan.parameters
        idf = {
            t: bm25l_idf(counted[t].df, documents) for t, weight in plan.weights.items() if weight
        }
        words = {name: place for place, name in enumerate(idf)}
        before = {b: a for a, b in pairwise(plan.terms) if a != b and a in idf}
        # A stem shares its weight with its spellings, so a word as typed scores as in plain BM25.
        families = {name: plan.weights[name] for name in idf}
        spellings = {name: stem_of(name) for name in idf if f"{QUALIFIER}{SPELLING}" in name}
        for name, stem in spellings.items():
            families[stem] = families.get(stem, 0) + plan.weights[name]
        by_word: list[float] = []
        for name, own in idf.items():
            stem, first, term = spellings.get(name, name), before.get(name), counted[name]
            weight = plan.weights[name] * own * plan.weights.get(stem, 0) / families[stem]
            by_word += weight, weight * (term.cf / term.df) ** p.burstiness
            by_word += (words[first], p.pairs * (idf[first] + own) / 2) if first else (-1, 0)
        by_term: list[float] = []
        for id, name in sorted([(term.id, name) for name, term in held.items() if term.id]):
            head, share = plan.pooled.get(name) or (name, 1.0)
            if name not in plan.weights:
                head, nearness = plan.near[name]
                by_term += id, words[head], 0, nearness, 0
            elif head in words:
                by_term += id, words[head], share, share, name not in plan.supporting
        ids, own_words, *columns = np.array(by_term, float).reshape(-1, 5).T.copy()
        weights = np.array(by_word, float).reshape(-1, 4).T.copy()
        return cls(ids.astype(np.int32), own_words.astype(np.int64), *columns, *weights)
