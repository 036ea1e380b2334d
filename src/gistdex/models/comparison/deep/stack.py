"""The trained stack of encoders."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex.errors import UsageError
from gistdex.models.comparison.deep.objective import Affine, class_probabilities, code_of
from gistdex.models.contract import Encoder
from gistdex.text.corpus import Corpus

PICTURE_UNITS = 3


def log_counts(counts: Any, most: int) -> Any:
    """log(x + 1) of a sparse matrix of counts, cut off at `most` unless that is 0."""
    return (counts.minimum(most) if most else counts).log1p()


@dataclass(frozen=True, eq=False)
class Stack(Encoder):
    table: np.ndarray | None
    """The `gist` word vectors that the stack stands on, if it does."""
    weights: tuple[np.ndarray, ...]
    """W_E of each stage: (inputs, units)."""
    biases: tuple[np.ndarray, ...]
    linear: bool
    usual_norm: float
    """The median length of log(x + 1) in training."""
    mean: np.ndarray
    """The mean code in training."""
    classifier: tuple[np.ndarray, ...]
    """The top stage's W_C and b_C. Empty if it saw no labels."""
    class_names: str
    """The classes, as a JSON list."""
    exclusive: bool
    """Whether every labelled passage had exactly one label."""
    most_count: int = 5
    """A word counts no more often than this in a passage, as a Poisson cannot explain bursts."""

    @property
    def classes(self) -> list[str]:
        return json.loads(self.class_names)

    def codes(self, corpus: Corpus) -> np.ndarray:
        """The top stage's z: (passages, units)."""
        return self._top(self._inputs(corpus))

    def coordinates(self, corpus: Corpus) -> np.ndarray:
        """The top units before the logistic function, which would press a picture to its edges."""
        *lower, top = map(Affine, self.weights, self.biases)
        return top(code_of(self._inputs(corpus), lower, self.linear))

    def probabilities(self, corpus: Corpus) -> np.ndarray:
        """What the top stage's classifier says: (passages, `classes`)."""
        if not self.classifier:
            raise UsageError("this deep model has no classifier: train it with labels")
        return class_probabilities(Affine(*self.classifier)(self.codes(corpus)), self.exclusive)

    def encode(self, corpus: Corpus) -> np.ndarray:
        corpus = self.vocabulary.restrict(corpus)
        return self._vectors(self.codes(corpus)) * (corpus.lengths > 0)[:, None]

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        words, counts = self.vocabulary.bag(terms)
        if not len(words):
            return None
        if self.table is not None:
            x = unit_rows((np.log1p(counts) * self.vocabulary.idf[words]) @ self.table[words])
        else:
            x = np.zeros(len(self.vocabulary), np.float32)
            x[words] = np.log1p(np.minimum(counts, self.most_count or counts))
            # Left as it is, a query's code would mostly say that the query is short.
            x = unit_rows(x) * self.usual_norm
        return self._vectors(self._top(x))

    def word_vectors(self) -> np.ndarray:
        return self.weights[0] if self.table is None else self.table

    def unit_weights(self) -> np.ndarray:
        first = self.weights[0]
        return (first if self.table is None else self.table @ first).T

    def _inputs(self, corpus: Corpus) -> np.ndarray:
        if self.table is not None:
            return unit_rows(self.vocabulary.weights(corpus) @ self.table)
        return log_counts(self.vocabulary.counts(corpus), self.most_count)

    def _top(self, x: np.ndarray) -> np.ndarray:
        return code_of(x, list(map(Affine, self.weights, self.biases)), self.linear)

    def _vectors(self, codes: np.ndarray) -> np.ndarray:
        """Centred, and of length 1 unless they are coordinates to draw."""
        centred = codes - self.mean
        return centred if len(self.mean) <= PICTURE_UNITS else unit_rows(centred)
