"""Many documents against many watches at once, as two matrix products."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from gistdex.retrieval.reader import IndexReader
from gistdex.search.lexical import TERM_SCORES, Matches, QueryTerms, Texts
from gistdex.tasks.watches.analysis import Analysed
from gistdex.tasks.watches.compiled import CompiledWatch
from gistdex.text.corpus import Corpus

_USUAL_LENGTH = 100
"""Stands in for the mean length while the index is empty."""


class Scorer:
    """Both raw scores. It holds for as long as the index does not change."""

    def __init__(
        self, reader: IndexReader, compiled: Sequence[CompiledWatch], lexical: str
    ) -> None:
        self._keyword = _KeywordScorer(reader, compiled, lexical)
        self._semantic = _SemanticScorer(reader, compiled)

    def scores(self, reader: IndexReader, documents: Analysed) -> tuple[np.ndarray, np.ndarray]:
        """The keyword shares and the semantic lifts: (documents, watches) each."""
        return self._keyword.scores(reader, documents.whole), self._semantic.scores(documents)


class _KeywordScorer:
    """A lexical score, as a share of the one that the watch's own words would get.

    The share hardly moves as the index grows and a word gets commoner, so a threshold stays good.
    """

    def __init__(
        self, reader: IndexReader, compiled: Sequence[CompiledWatch], lexical: str
    ) -> None:
        self._lexical = lexical
        own = Corpus.from_terms(query.terms for query in compiled)
        self._columns = {term: column for column, term in enumerate(own.terms)}
        self._df, self._cf = _frequencies(reader, own.terms)
        weights = own.counts.sign() if lexical == "tfidf" else own.counts
        own_scores = self._by_term(reader, own).multiply(weights).sum(axis=1)
        self._weights = csr_array(weights.T.multiply(1 / np.maximum(own_scores, 1e-12)))

    def scores(self, reader: IndexReader, documents: Corpus) -> np.ndarray:
        """(documents, watches)."""
        return (self._by_term(reader, documents) @ self._weights).toarray()

    def _by_term(self, reader: IndexReader, documents: Corpus) -> csr_array:
        """(documents, watched terms)."""
        size, totals = len(self._columns), reader.statistics(())
        if not size:
            return csr_array((len(documents), 0))
        # Watched terms take the first ids, and the others follow in the corpus's order.
        ids = np.array([self._columns.get(t, size + i) for i, t in enumerate(documents.terms)], int)

        def document_frequencies(wanted: np.ndarray) -> np.ndarray:
            df = np.ones(size + len(ids))
            df[ids] = _frequencies(reader, documents.terms)[0]
            return df[wanted]

        texts = Texts(
            ids[documents.tokens],
            documents.offsets,
            max(totals.documents, 2),
            max(totals.tokens, _USUAL_LENGTH),
            totals.tokens / totals.documents if totals.tokens else _USUAL_LENGTH,
            document_frequencies,
        )
        query = QueryTerms(np.arange(size), np.ones(size), self._df, self._cf)
        owners, terms, values = TERM_SCORES[self._lexical](Matches(query, texts))
        # TF-IDF divides by the root of the query's length, which a share does not notice.
        return csr_array((values, (owners, terms)), shape=(len(documents), size))


def _frequencies(reader: IndexReader, terms: Sequence[str]) -> np.ndarray:
    """The df and the cf of each. A term that the index lacks is as rare as any."""
    held = reader.statistics(terms).terms
    return np.reshape([(held[t].df, held[t].cf) if t in held else (1, 1) for t in terms], (-1, 2)).T


class _SemanticScorer:
    """How far a document's best passage is above an ordinary one. 0 where the model is silent.

    It scores a passage's real vector: there is no call to squeeze what is not stored into bits.
    """

    def __init__(self, reader: IndexReader, compiled: Sequence[CompiledWatch]) -> None:
        self._learned, self._watches = reader.learned, len(compiled)
        self._vectors = {n: i.vector for n, i in enumerate(compiled) if i.vector is not None}
        self._ordinary = np.zeros(len(compiled))
        self._matrix = None
        if not (learned := reader.learned) or not self._vectors:
            return
        for column, vector in self._vectors.items():
            self._ordinary[column] = learned.mean_score(learned.query_scorer(vector))
        if learned.encoder.dot_product:
            # In float32 a batch and a single document would round differently.
            self._matrix = np.zeros((len(vector), len(compiled)))
            self._matrix[:, list(self._vectors)] = np.transpose(list(self._vectors.values()))

    def scores(self, documents: Analysed) -> np.ndarray:
        """(documents, watches)."""
        if not self._learned or not self._vectors:
            return np.zeros((len(documents.firsts) - 1, self._watches))
        encoder = self._learned.encoder
        passages = encoder.encode(documents.passages)
        if self._matrix is not None:
            lifts = passages @ self._matrix
        else:
            lifts = np.zeros((len(passages), self._watches))
            for column, vector in self._vectors.items():
                lifts[:, column] = encoder.score(vector, passages)
        lifts -= self._ordinary
        known, starts = passages.any(axis=1), documents.firsts[:-1]
        lifts[~known] = -np.inf
        if len(starts) < len(passages):
            lifts = np.maximum.reduceat(lifts, starts)
        lifts[~np.logical_or.reduceat(known, starts)] = 0
        return lifts
