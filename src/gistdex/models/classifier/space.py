"""What a collection teaches before it has any labels: its words, and its broad topics."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from gistdex._util.arrays import unit_rows, unit_sparse_rows
from gistdex._util.progress import Progress, silent
from gistdex.models.contract import Encoder, TooLittleTextError
from gistdex.models.gist import train_broad
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

_MOST_WORDS = 100_000
_POOL = 12_000
_NO_TABLE = np.zeros((0, 1), np.float32)


class Features(NamedTuple):
    """Documents as the classifier reads them."""

    words: csr_array
    """TF-IDF: (documents, vocabulary), in rows of length 1."""
    topics: np.ndarray
    """Centred vectors of length 1, or zeros."""
    known: np.ndarray
    """How many of each document's tokens are in the vocabulary."""
    lengths: np.ndarray
    """How many tokens it has in all."""

    def select(self, positions: np.ndarray) -> "Features":
        return Features(*(part[positions] for part in self))

    @classmethod
    def joined(cls, parts: Sequence["Features"]) -> "Features":
        words, *others = zip(*parts, strict=True)
        return cls(vstack(words, format="csr"), *map(np.concatenate, others))


class LinearModel(NamedTuple):
    """A linear function of the features for each class."""

    words: np.ndarray
    """(vocabulary, classes)."""
    topics: np.ndarray
    """(dimensions, classes)."""
    bias: np.ndarray

    def margins(self, features: Features) -> np.ndarray:
        return features.words @ self.words + features.topics @ self.topics + self.bias


@dataclass(frozen=True, eq=False)
class Space:
    """Turns documents into `Features`. Its fields are arrays and strings, so it can be cached."""

    terms: Sequence[str]
    idf: np.ndarray
    table: np.ndarray
    """Vectors of the vocabulary's first words, which are those widespread enough to learn."""
    mean: np.ndarray
    pool: np.ndarray
    """The topic vectors of a random sample of the documents."""
    mean_words: np.ndarray
    """The mean TF-IDF vector of that sample."""

    @classmethod
    def learn(
        cls, documents: Corpus, passages: Corpus, seed: int = 0, progress: Progress = silent
    ) -> Self:
        """Learn the words and topics of a text, which is given both whole and in passages."""
        vocabulary = Vocabulary.of(documents, _MOST_WORDS, min_passages=1)
        try:
            encoder = train_broad(vocabulary.restrict(passages), seed, progress)
        except TooLittleTextError:
            table = _NO_TABLE
        else:
            rows = vocabulary.columns(encoder.vocabulary.terms)
            table = np.zeros((rows.max() + 1, encoder.table.shape[1]), np.float32)
            table[rows] = encoder.word_vectors()
        words = _unit_weights(vocabulary, _pool_of(documents, seed))
        return cls._centred(vocabulary, table, words, words[:, : len(table)] @ table)

    @classmethod
    def around(cls, documents: Corpus, encoder: Encoder) -> Self:
        """Take a trained model's vectors as the topics. `features` then needs the same encoder."""
        vocabulary = Vocabulary.of(documents, _MOST_WORDS, min_passages=1)
        pool = _pool_of(documents, 0)
        words = _unit_weights(vocabulary, pool)
        return cls._centred(vocabulary, _NO_TABLE, words, encoder.encode(pool))

    @classmethod
    def _centred(
        cls, vocabulary: Vocabulary, table: np.ndarray, words: csr_array, vectors: np.ndarray
    ) -> Self:
        vectors = unit_rows(vectors[vectors.any(axis=1)])
        mean = vectors.sum(axis=0) / (len(vectors) + 1)
        pool = unit_rows(vectors - mean)
        return cls(vocabulary.terms, vocabulary.idf, table, mean, pool, words.mean(axis=0))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.terms, self.idf)

    def features(self, documents: Corpus, encoder: Encoder | None = None) -> Features:
        known = self.vocabulary.restrict(documents)
        words = _unit_weights(self.vocabulary, known)
        vectors = encoder.encode(documents) if encoder else words[:, : len(self.table)] @ self.table
        topics = unit_rows(unit_rows(vectors) - self.mean) * vectors.any(axis=1, keepdims=True)
        return Features(words, topics, known.lengths, documents.lengths)

    def mean_margins(self, linear: LinearModel) -> np.ndarray:
        """Each class's mean margin over the collection."""
        mean_topics = self.pool.sum(axis=0) / max(len(self.pool), 1)
        return self.mean_words @ linear.words + mean_topics @ linear.topics + linear.bias


def _unit_weights(vocabulary: Vocabulary, documents: Corpus) -> csr_array:
    return unit_sparse_rows(vocabulary.weights(documents))


def _pool_of(documents: Corpus, seed: int) -> Corpus:
    return documents.select(np.random.default_rng(seed).permutation(len(documents))[:_POOL])
