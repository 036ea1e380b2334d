"""The trained network: its three MLPs, and how they encode and score.

Each is a multi-layer perceptron with a linear output. The caller of `forward` multiplies by the
first layer's weights, because each of the three has its own short cut for that: a row look-up, a
sparse product, and a word's part plus a passage's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from gistdex._util.arrays import Sparse, unit_rows, unit_sparse_rows
from gistdex.models.comparison.descent import Gradient
from gistdex.models.contract import Encoder
from gistdex.text.corpus import Corpus

_BLOCK = 256


Layers = tuple[np.ndarray, ...]
"""Each layer's weights, (inputs, outputs), followed by its biases."""

_ACTIVATIONS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], ...]] = {
    "relu": (lambda z: np.maximum(z, 0), lambda z: z > 0),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "abs": (np.abs, np.sign),
}
"""Each function, and its slope."""


def random_layers(sizes: Sequence[int], rng: np.random.Generator) -> Layers:
    layers: list[np.ndarray] = []
    for inputs, outputs in pairwise(sizes):
        layers.append(rng.standard_normal((inputs, outputs), np.float32) / inputs**0.5)
        layers.append(np.zeros(outputs, np.float32))
    return tuple(layers)


def forward(layers: Layers, sums: np.ndarray, activation: str) -> list[np.ndarray]:
    """Each layer's weighted sums, given ``sums = inputs @ layers[0]``, which it overwrites."""
    sums += layers[1]
    outputs = [sums]
    for weights, biases in zip(layers[2::2], layers[3::2], strict=True):
        outputs.append(_ACTIVATIONS[activation][0](outputs[-1]) @ weights + biases)
    return outputs


def backward(
    layers: Layers, outputs: list[np.ndarray], error: np.ndarray, activation: str
) -> tuple[np.ndarray, list[Gradient]]:
    """From dC/d(last output) to dC/d(sums), and the gradients of ``layers[1:]``."""
    gradients: list[Gradient] = []
    function, slope = _ACTIVATIONS[activation]
    for weights, z in zip(layers[2::2][::-1], outputs[:-1][::-1], strict=True):
        gradients[:0] = Gradient(function(z).T @ error), Gradient(error.sum(axis=0))
        error = np.dot(error, weights.T)
        error *= slope(z)
    return error, [Gradient(error.sum(axis=0)), *gradients]


@dataclass(frozen=True, eq=False)
class Network(Encoder):
    word: Layers
    document: Layers
    joint: Layers
    activation: str
    damping: bool
    unit_outputs: bool
    query_weights: np.ndarray
    """What each word weighs in a query."""

    dot_product: ClassVar[bool] = False

    def inputs(self, corpus: Corpus) -> Sparse:
        """TF-IDF: (passages, vocabulary)."""
        if not self.damping:
            return self.vocabulary.counts(corpus).multiply(self.vocabulary.idf).tocsr()
        return unit_sparse_rows(self.vocabulary.weights(corpus))

    def encode(self, corpus: Corpus) -> np.ndarray:
        x = self.inputs(corpus)
        # In float32 a batch and a single row would round differently.
        sums = (x @ self.document[0]).astype(np.float64)
        vectors = forward(self.document, sums, self.activation)[-1].astype(np.float32)
        vectors[np.diff(x.indptr) == 0] = 0
        return unit_rows(vectors) if self.unit_outputs else vectors

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        """A row for each word: its weight, then what it adds to the joint MLP's first layer."""
        words, counts = self.vocabulary.bag(terms)
        if not len(words):
            return None
        weights = counts * self.query_weights[words]
        u = forward(self.word, self.word[0][words], self.activation)[-1]
        return np.column_stack([weights / weights.sum(), u @ self.joint[0][: u.shape[1]]])

    def score(self, query: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(vectors), np.float32)
        for start in range(0, len(vectors), _BLOCK):
            block = slice(start, start + _BLOCK)
            sums = vectors[block] @ self.joint[0][-vectors.shape[1] :]
            for word in query:
                nntr = forward(self.joint, sums + word[1:], self.activation)[-1][:, 0]
                scores[block] += word[0] * nntr
        return scores

    def word_vectors(self) -> np.ndarray:
        u = forward(self.word, self.word[0].copy(), self.activation)[-1]
        return u - u.mean(axis=0)
