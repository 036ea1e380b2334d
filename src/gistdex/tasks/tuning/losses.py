"""The ranking loss, and its descent in the signals' weights and in the encoder's word vectors.

For one query, with scores s and gains g over its candidates (ListNet; Cao et al. 2007):

    L = -sum_d g_d / sum(g) log softmax(s)_d        dL/ds = softmax(s) - g / sum(g)
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import offsets_of

_RIDGE = 1.0
_SHARPNESS = 10.0
"""Turns fused scores, which end near 1, into the softmax's."""
_EPOCHS, _RATE = 4, 0.02


def fit_weights(signals: Sequence[np.ndarray], gains: Sequence[np.ndarray]) -> np.ndarray:
    """Each query has (candidates, signals) and (candidates,). The loss is convex."""
    from scipy.optimize import minimize  # Slow to import, and every `learn` imports this module.

    useful = [i for i, own in enumerate(gains) if own.any()]
    if not useful:
        return np.zeros(signals[0].shape[1])
    x = np.concatenate([signals[i] - signals[i].mean(axis=0) for i in useful])
    scale = np.where(x.std(axis=0) > 1e-6, x.std(axis=0), np.inf)
    x /= scale
    targets = np.concatenate([gains[i] / gains[i].sum() for i in useful])
    sizes = [len(gains[i]) for i in useful]
    starts, wanted = offsets_of(sizes)[:-1], targets @ x

    def softmax(w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = x @ w
        tops = np.maximum.reduceat(scores, starts)
        odds = np.exp(scores - np.repeat(tops, sizes))
        sums = np.add.reduceat(odds, starts)
        return odds / np.repeat(sums, sizes), tops + np.log(sums)

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        shares, log_sums = softmax(w)
        return log_sums.sum() - wanted @ w + _RIDGE * w @ w / 2, shares @ x - wanted + _RIDGE * w

    def curvature(w: np.ndarray) -> np.ndarray:
        weighted = x * softmax(w)[0][:, None]
        means = np.add.reduceat(weighted, starts)
        return x.T @ weighted - means.T @ means + _RIDGE * np.eye(len(w))

    start = np.zeros(x.shape[1])
    return minimize(loss, start, jac=True, hess=curvature, method="trust-exact", tol=1e-2).x / scale


class Example(NamedTuple):
    """A query and its candidates, as the encoder sees them."""

    words: np.ndarray
    """Rows of the table of shifts."""
    weights: np.ndarray
    vectors: np.ndarray
    """float16, since every query's are held at once."""
    scores: np.ndarray
    """Untuned."""
    gains: np.ndarray
    fold: int


def shift_gradient(example: Example, vectors: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """dL/dS at the example's words, for s = sharpness (score + vector . sum_w weight(w) S[w]).

    `shifts` holds several tables side by side: (the example's words, tables, dimensions).
    """
    moves = np.tensordot(example.weights, shifts, 1)
    scores = _SHARPNESS * (example.scores + moves @ vectors.T)
    errors = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors /= errors.sum(axis=1, keepdims=True)
    errors -= example.gains / example.gains.sum()
    return example.weights[:, None, None] * (_SHARPNESS * errors @ vectors)


def fit_shifts(examples: Sequence[Example], words: int, folds: int) -> np.ndarray:
    """(words, folds + 1, dimensions). Table f has not seen fold f, and the last has seen all."""
    shifts = np.zeros((words, folds + 1, examples[0].vectors.shape[1]), np.float32)
    rng = np.random.default_rng(0)
    for epoch in range(_EPOCHS):
        for i in rng.permutation(len(examples)):
            example = examples[i]
            gradient = shift_gradient(
                example, example.vectors.astype(np.float32), shifts[example.words]
            )
            gradient[:, example.fold] = 0
            shifts[example.words] -= _RATE * (1 - epoch / _EPOCHS) * gradient
    return shifts
