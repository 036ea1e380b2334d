"""The trained network, which needs only NumPy."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gistdex.models.comparison.bags import BagEncoder, weighted_sums


@dataclass(frozen=True, eq=False)
class BeliefNetwork(BagEncoder):
    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    length: float

    signs_are_bits: ClassVar[bool] = True

    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """2 P(unit = 1) - 1 for each code unit."""
        v = np.log1p(counts) * self.vocabulary.idf[words]
        v *= self.length / v.sum(axis=1, keepdims=True)
        h = _sigmoid(weighted_sums(v, self.weights[0][words]) + self.biases[0])
        for w, b in zip(self.weights[1:], self.biases[1:], strict=True):
            h = _sigmoid(weighted_sums(h, w) + b)
        return 2 * h - 1

    def word_vectors(self) -> np.ndarray:
        return self.weights[0]

    def unit_weights(self) -> np.ndarray:
        """How each word moves each code unit, were the layers linear."""
        return np.linalg.multi_dot([*self.weights, np.eye(len(self.biases[-1]))]).T


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)
