"""`gist`: Keller & Bengio's NNTR, extended from one word to a whole query.

One table E of word vectors serves queries and documents alike:

    v(x) = normalise(sum_w log(1 + n(x, w)) idf(w) E[w])

A training query q_i is a short run of words cut out of a passage d_i. The loss asks each query to
pick its own passage from the batch:

    L = -1/B sum_i log softmax_j(v(q_i) . v(d_j) / temperature)[i]

The run is usually removed from its passage, so the model cannot win by matching words. It has to
learn which words keep company.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from gistdex._util.progress import Progress
from gistdex.engine import summed_rows
from gistdex.models.contract import Encoder, Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(256, "width of a word's vector", least=2, most=2048)
    words: int = setting(60_000, "most words in the vocabulary", least=2)
    phrases: int = setting(0, "most two-word phrases that get vectors of their own")
    temperature: float = setting(0.0, "higher learns broader topics; 0 chooses, usually 0.2")
    shortest: int = setting(4, "fewest words in a training query", least=1)
    longest: int = setting(16, "most words in a training query", least=1)
    openings: float = setting(0.3, "share of queries that are a passage's first words", most=1)
    removal: float = setting(0.9, "share of queries cut out of their passage", most=1)
    dropout: float = setting(0.3, "share of a passage's words hidden in training", most=0.95)
    batch: int = setting(256, "passages in a step", least=2, most=16_384)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")


@dataclass(frozen=True, eq=False)
class WordTable(Encoder):
    table: np.ndarray
    """E: (vocabulary, dimensions)."""
    scales: np.ndarray | None = field(default=None, kw_only=True)
    """Where the table is int8, what to multiply each of its rows by."""

    def encode(self, corpus: Corpus) -> np.ndarray:
        corpus = self.vocabulary.restrict(corpus)
        return self._summed(corpus.tokens, corpus.offsets)

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        if self.vocabulary.phrases:
            terms = [*terms, *map(" ".join, pairwise(terms))]
        columns = self.vocabulary.columns(terms)
        known = columns[columns >= 0]
        return self._summed(known, np.array([0, len(known)]))[0] if len(known) else None

    @cached_property
    def word_weights(self) -> np.ndarray:
        """What each row of the table is multiplied by, beside log(1 + n)."""
        idf = self.vocabulary.idf
        return (idf if self.scales is None else idf * self.scales).astype(np.float32)

    def word_vectors(self) -> np.ndarray:
        return self.vectors_at(slice(None))

    def compacted(self) -> Self:
        scales = np.maximum(np.abs(self.table).max(axis=1), 1e-20) / np.float32(127)
        return replace(
            self, table=np.rint(self.table / scales[:, None]).astype(np.int8), scales=scales
        )

    def vectors_at(self, columns: np.ndarray | slice) -> np.ndarray:
        rows = self.table[columns]
        return rows if self.scales is None else rows * self.scales[columns, None]

    def _summed(self, columns: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        vectors = np.empty((len(offsets) - 1, self.table.shape[1]), np.float32)
        table = np.ascontiguousarray(self.table, np.float32 if self.scales is None else np.int8)
        texts = np.ascontiguousarray(columns, np.int32), np.ascontiguousarray(offsets, np.int64)
        summed_rows(*texts, table, self.word_weights, vectors)
        return vectors


def _train(
    corpus: Corpus, settings: Settings, seed: int, progress: Progress, device: str | None = None
) -> WordTable:
    from gistdex.models.gist.training import train

    return WordTable(*train(corpus, settings, seed, progress, device))


MODEL = Model(Settings, WordTable, _train, bits=128)


def train_broad(corpus: Corpus, seed: int, progress: Progress) -> WordTable:
    """`gist` set to learn broad topics, which classify, cluster and hash better than they rank."""
    settings = Settings(
        dimensions=128,
        temperature=0.35,
        shortest=8,
        longest=32,
        openings=0.0,
        batch=512,
        steps=min(max(len(corpus) // 25, 200), 1_000),
    )
    return _train(corpus, settings, seed, progress)
