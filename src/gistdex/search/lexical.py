"""The lexical scores other than BM25. They are there to be compared with published figures, so they
read stems alone.
"""

from collections.abc import Mapping

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.deadline import checkpoint
from gistdex.engine import Candidates
from gistdex.engine.plan import Plan
from gistdex.store.reader import Reader
from gistdex.text.corpus import Corpus, term_counts
from gistdex.text.terms import QUALIFIER

SMOOTHING = 0.7

_USUAL_LENGTH = 100
"""Stands in for the collection's length while it is empty."""


def term_scores(reader: Reader, texts: Corpus, lexical: str) -> tuple[np.ndarray, ...]:
    """The positions and the score of each pair of a text and a term that it holds.

    tfidf is Keller & Bengio's: tf log(N / df), scaled so that a text has length 1.

    lm is query likelihood with Jelinek-Mercer smoothing, over that of a text without the term:
    log(1 + (1 - lambda) tf / length / (lambda P(w | collection))).

    A term that the collection lacks is as rare as any.
    """
    totals, held = reader.totals, reader.statistics(texts.terms).terms
    df, cf = np.reshape([held.get(term, (1, 1)) for term in texts.terms], (-1, 2)).T
    owners, terms, tf = term_counts(texts.tokens, texts.offsets)
    if lexical == "lm":
        background = SMOOTHING * cf / (totals.length or _USUAL_LENGTH)
        own = (1 - SMOOTHING) * tf / texts.lengths[owners]
        return owners, terms, np.log1p(own / background[terms])
    weights = tf * np.log(max(totals.documents, 2) / df)[terms]
    return owners, terms, weights / np.sqrt(np.bincount(owners, weights**2)).clip(1e-12)[owners]


def query_weights(weights: Mapping[str, float], lexical: str) -> dict[str, float]:
    """The weights of a query's stems. With tfidf, a query is binary, and the score a cosine."""
    stems = {term: weight for term, weight in weights.items() if QUALIFIER not in term}
    return stems if lexical == "lm" else {term: len(stems) ** -0.5 for term in stems}


def scores_of(
    reader: Reader, texts: Corpus, weights: Mapping[str, float], lexical: str
) -> np.ndarray:
    own = query_weights(weights, lexical)
    owners, terms, scores = term_scores(reader, texts, lexical)
    by_term = np.array([own.get(term, 0.0) for term in texts.terms])
    return np.bincount(owners, scores * by_term[terms], len(texts)).astype(float).round(10)


def rescore(candidates: Candidates, reader: Reader, plan: Plan, lexical: str) -> None:
    rows, passages = np.asarray(candidates.rows), np.asarray(candidates.passages)
    scores = np.zeros(len(candidates))
    # Where BM25 finds none of the query's words, any other score is 0 too.
    for part in chunks(np.flatnonzero(np.asarray(candidates.keyword))):
        checkpoint()
        distinct, places = np.unique(rows[part], return_inverse=True)
        found = reader.corpus(distinct.tolist())
        own = scores_of(
            reader, found.passages if plan.passages else found.whole, plan.weights, lexical
        )
        scores[part] = own[found.firsts[places] + passages[part] if plan.passages else places]
    candidates.rescore(keyword=scores)
