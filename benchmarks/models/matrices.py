"""All judged queries against all documents at once: far quicker than a search for each."""

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.retrieval.seven import judged
from gistdex import Index
from gistdex._util.arrays import offsets_of
from gistdex.tasks.common.runs import EVALUATED_DEPTH
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary


class Matrices:
    """Scores are (queries, documents), scaled as hybrid search scales them: the best is 1."""

    def __init__(self, index: Index, name: str) -> None:
        self._index = index
        queries, qrels = judged(name)
        self._texts = list(queries.values())
        with index._store.read() as snapshot:
            self._rows = snapshot.rows.live()
            self._ids = snapshot.rows.ids(self._rows)
            self._terms = list(map(snapshot.analyzer.terms, self._texts))
        answers = [{id for id, grade in qrels[query].items() if grade > 0} for query in queries]
        self._relevant = np.array([[id in own for id in self._ids] for own in answers])
        self._totals = np.maximum(list(map(len, answers)), 1)

    def tfidf(self) -> np.ndarray:
        with self._index._store.read() as snapshot:
            corpus = snapshot.rows.corpus(self._rows, whole=True)
        idf = np.log(len(corpus) / np.bincount(corpus.counts.indices))
        asked = Vocabulary(corpus.terms, idf).counts(Corpus.from_terms(self._terms)).sign()
        scores = _scaled((asked @ normalize(corpus.counts.multiply(idf)).T).toarray())
        for hit in self._index.search(self._texts[0], mode="keyword", lexical="tfidf", alter=False):
            assert np.isclose(scores[0, self._ids.index(hit.id)], hit.score, atol=1e-4)
        return scores

    def semantic(self, *, coded: bool = True) -> np.ndarray:
        """By the index's codes, or without `coded` by the real values that ``--bits 0`` keeps."""
        with self._index._store.read() as snapshot:
            learned, analyses = snapshot.learned, snapshot.rows.analyses(self._rows)
            vectors = learned.encoder.encode(snapshot.rows.corpus_of(analyses))
        known, firsts = vectors.any(axis=1), offsets_of(analyses.passage_counts)[:-1]
        if coded:
            vectors = learned.codec.decode(learned.codec.encode(vectors))
        lifts = np.zeros(self._relevant.shape)
        for row, terms, text in zip(lifts, self._terms, self._texts, strict=True):
            if (query := learned.encoder.encode_query(terms, text)) is not None:
                scores = learned.encoder.score(query, vectors)
                row[:] = np.maximum.reduceat((scores - scores[known].mean()) * known, firsts)
        return _scaled(lifts)

    def average_precisions(self, scores: np.ndarray) -> np.ndarray:
        """One for each query. A document that scores exactly 0 is no hit."""
        order = np.argsort(np.where(scores, -scores, np.inf), axis=1)[:, :EVALUATED_DEPTH]
        right = np.take_along_axis(self._relevant & (scores != 0), order, axis=1)
        precisions = right.cumsum(axis=1) / np.arange(1, right.shape[1] + 1)
        return (precisions * right).sum(axis=1) / self._totals


def _scaled(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-12)
