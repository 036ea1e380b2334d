"""A multi-layer perceptron with a linear output.

The caller multiplies by the first layer's weights, because each of NNTR's three MLPs has its own
short cut for that: a row look-up, a sparse product, and a word's part plus a passage's.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from gistdex.models.comparison.descent import Gradient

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
