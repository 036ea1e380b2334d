"""Encoders that treat a query as a short passage, and need nothing but NumPy for either."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import Sparse, unit_rows
from gistdex.models.contract import Encoder, require_words
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

_WORDS_IN_BLOCK = 2_048


@dataclass(frozen=True, eq=False)
class BagEncoder(Encoder):
    """An encoder of word counts. Its vectors have length 1, so a query scores by cosine."""

    @abstractmethod
    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """(texts, dimensions), from the texts' distinct words and their counts: (texts, n) each."""

    def encode(self, corpus: Corpus) -> np.ndarray:
        counts = self.vocabulary.counts(corpus)
        width = self.infer(np.zeros((1, 1), np.int64), np.ones((1, 1), np.float32)).shape[1]
        vectors = np.zeros((len(corpus), width), np.float32)
        sizes = np.diff(counts.indptr)
        # Passages with equally many distinct words make dense blocks with no padding.
        for size in np.unique(sizes[sizes > 0]):
            alike, most = np.flatnonzero(sizes == size), _WORDS_IN_BLOCK // size + 1
            for rows in np.split(alike, range(most, len(alike), most)):
                entries = counts.indptr[rows, None] + np.arange(size)
                vectors[rows] = self.infer(counts.indices[entries], counts.data[entries])
        return unit_rows(vectors)

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        words, counts = self.vocabulary.bag(terms)
        if not len(words):
            return None
        return unit_rows(self.infer(words[None], counts[None])[0].astype(np.float32))


@dataclass(frozen=True, eq=False)
class TopicEncoder(BagEncoder):
    topics: np.ndarray
    """P(w | topic): (vocabulary, topics)."""

    @abstractmethod
    def shares(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """How each text divides among the topics. The arguments are those of `infer`."""

    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """The cosine of square roots is the Bhattacharyya coefficient of two texts' shares."""
        return np.sqrt(self.shares(words, counts))

    def word_vectors(self) -> np.ndarray:
        return self.topics


def training_counts(corpus: Corpus, words: int) -> tuple[Vocabulary, Sparse]:
    """The vocabulary, and n(d, w) for the passages that have any of its words."""
    vocabulary = require_words(Vocabulary.of(corpus, words))
    counts = vocabulary.counts(corpus)
    return vocabulary, counts[np.diff(counts.indptr) > 0]


def weighted_sums(weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """``weights[i] @ rows[i]`` for each i."""
    return (weights[:, None] @ rows)[:, 0]


def ratios(counts: np.ndarray, rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """sum_w n(d, w) P(w | z) / P(w | d). Times `shares` it is the words that each topic explains.

    `rows` holds P(w | z) for each text's words: (texts, n, topics).
    """
    return weighted_sums(counts / (rows @ shares[:, :, None])[:, :, 0], rows)


def normalised(masses: np.ndarray, axis: int) -> np.ndarray:
    """Probabilities along `axis`. The floor keeps logs finite, and float32 quick."""
    totals = masses.sum(axis=axis, keepdims=True, dtype=np.float64).astype(masses.dtype)
    return np.maximum(masses / (totals + 1e-30), 1e-12)
