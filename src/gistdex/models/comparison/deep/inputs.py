"""What the first stage reads: counts of the top TF-IDF words, or `gist` vectors."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress
from gistdex.models.comparison.deep.stack import log_counts
from gistdex.models.contract import require_words
from gistdex.models.gist import train_broad
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.comparison.deep import Settings

_CANDIDATE_WORDS = 100_000


def top_tfidf_words(corpus: Corpus, size: int) -> Vocabulary:
    """The words with the most summed squared TF-IDF weight. The commonest ones say far less."""
    candidates = require_words(Vocabulary.of(corpus, max(size, _CANDIDATE_WORDS)))
    mass = normalize(candidates.weights(corpus)).power(2).sum(axis=0)
    best = np.argsort(-mass, kind="stable")[:size]
    return Vocabulary([candidates.terms[column] for column in best], candidates.idf[best])


@dataclass(frozen=True)
class Inputs:
    vocabulary: Vocabulary
    table: np.ndarray | None
    bags: csr_array
    """log(x + 1) of each passage, times idf where there is a table."""

    @classmethod
    def of(cls, corpus: Corpus, settings: "Settings", seed: int, progress: Progress) -> Self:
        if settings.input == "gist":
            below = train_broad(corpus, seed, progress)
            return cls(below.vocabulary, below.table, below.vocabulary.weights(corpus))
        vocabulary = top_tfidf_words(corpus, settings.words)
        return cls(vocabulary, None, log_counts(vocabulary.counts(corpus), settings.most_count))

    def whole(self, passages: np.ndarray) -> Any:
        return self._read(self.bags[passages])

    def with_dropout(self, passages: np.ndarray, dropout: float, rng: np.random.Generator) -> Any:
        """With words hidden at random, and the rest scaled up to make up for them."""
        bags = self.bags[passages]
        bags.data *= (rng.random(bags.nnz, np.float32) >= dropout) / np.float32(1 - dropout)
        bags.eliminate_zeros()
        return self._read(bags)

    def counts(self, passages: np.ndarray) -> np.ndarray:
        """x, which the Poisson decoder predicts."""
        return self.bags[passages].expm1().toarray()

    def shares(self, passages: np.ndarray) -> np.ndarray:
        """x / beta."""
        counts = self.counts(passages)
        return counts / counts.sum(axis=1, keepdims=True)

    def _read(self, bags: csr_array) -> Any:
        return bags if self.table is None else unit_rows(bags @ self.table)
