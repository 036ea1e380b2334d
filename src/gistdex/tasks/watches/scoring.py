"""Many documents against many watches at once."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gistdex.engine.plan import K1, B
from gistdex.search.lexical import query_weights, term_scores
from gistdex.store.reader import Reader
from gistdex.tasks.watches.compiled import CompiledWatch
from gistdex.text.corpus import Corpus, DocumentCorpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Scorer:
    """Both raw scores. It holds for as long as the index does not change.

    The keyword score is a share of the one that the watch's own words would get. That hardly moves
    as the index grows and a word gets commoner, so a threshold stays good.

    The semantic one is how far a document's best passage is above an ordinary one, and 0 where the
    model is silent. It comes from real vectors: what is not stored need not be rounded.
    """

    def __init__(self, reader: Reader, compiled: Sequence[CompiledWatch], lexical: str) -> None:
        self._compiled, self._lexical, self._learned = compiled, lexical, reader.learned
        self._plans = [watch.plan for watch in compiled]
        if lexical == "bm25":
            own = np.array(list(map(_own_bm25, compiled)))
        else:
            own = self._other(
                reader, Corpus.from_terms(watch.terms for watch in compiled)
            ).diagonal()
        self._own_scores = np.maximum(own, 1e-12)
        self._vectors = {
            n: plan.vector for n, plan in enumerate(self._plans) if plan.vector is not None
        }
        self._means = np.zeros(len(compiled))
        if self._learned:
            self._means[list(self._vectors)] = [
                *map(self._learned.mean_score, self._vectors.values())
            ]

    def scores(self, index: Reader, documents: Reader, rows: Sequence[int]) -> np.ndarray:
        """(2, rows, watches). `documents` reads the index itself, or a batch in memory."""
        corpus = documents.corpus(rows)
        if self._lexical == "bm25":
            keyword = np.reshape(documents.bm25(self._plans, rows), (len(rows), len(self._plans)))
        else:
            keyword = self._other(index, corpus.whole).toarray()
        return np.array([keyword / self._own_scores, self._lifts(corpus)])

    def _other(self, index: Reader, texts: Corpus) -> "csr_array":
        from scipy.sparse import csr_array

        owners, terms, scores = term_scores(index, texts, self._lexical)
        columns = dict(zip(texts.terms, range(len(texts.terms)), strict=True))
        watched = [
            (weight, columns[term], number)
            for number, watch in enumerate(self._compiled)
            for term, weight in query_weights(Counter(watch.terms), self._lexical).items()
            if term in columns
        ]
        weights, *places = np.reshape(watched, (-1, 3)).T
        by_watch = csr_array(
            (weights, np.array(places, np.int64)), shape=(len(columns), len(self._compiled))
        )
        return csr_array((scores, (owners, terms)), shape=(len(texts), len(columns))) @ by_watch

    def _lifts(self, corpus: DocumentCorpus) -> np.ndarray:
        if not (self._learned and self._vectors):
            return np.zeros((len(corpus.firsts) - 1, len(self._plans)))
        encoder, columns = self._learned.encoder, list(self._vectors)
        passages = encoder.encode(corpus.passages)
        lifts = np.zeros((len(passages), len(self._plans)))
        if encoder.dot_product:  # In float32 a batch and a single document would round differently.
            lifts[:, columns] = passages @ np.array(list(self._vectors.values()), float).T
        else:
            for column, vector in self._vectors.items():
                lifts[:, column] = encoder.score(vector, passages)
        lifts -= self._means
        known, starts = passages.any(axis=1), corpus.firsts[:-1]
        lifts[~known] = -np.inf
        if len(starts) < len(passages):
            lifts = np.maximum.reduceat(lifts, starts)
        lifts[~np.logical_or.reduceat(known, starts)] = 0
        return lifts


def _own_bm25(watch: CompiledWatch) -> float:
    documents, _, length, counts = watch.plan.statistics
    saturation = K1 * (1 - B + B * len(watch.terms) * documents / length)
    return sum(
        tf
        * math.log((documents + 1) / (counts.get(term, (1, 1))[0] + 0.5))
        * tf
        / (tf + saturation)
        for term, tf in Counter(watch.terms).items()
    )
