"""L = E_R + alpha E_C, and its gradient."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gistdex.models.comparison.descent import logistic

Energy = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]]
"""From a batch's outputs and targets to their mean energy and its gradient in the outputs."""

_MOST_LOG_RATE = 8.0
_VARIANCE_PER_INPUT = 1 / 8


class Affine(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, x: Any) -> np.ndarray:
        """`x` may be sparse."""
        y = x @ self.weights
        y += self.bias
        return y

    def gradient(self, x: Any, error: np.ndarray) -> "Affine":
        return Affine(x.T @ error, error.sum(axis=0))


def code_of(x: Any, encoders: Sequence[Affine], linear: bool) -> np.ndarray:
    for encoder in encoders:
        x = encoder(x) if linear else logistic(encoder(x))
    return x


def class_probabilities(logits: np.ndarray, exclusive: bool) -> np.ndarray:
    if not exclusive:
        return logistic(logits)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def poisson(log_rates: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
    """lambda - x log lambda, up to a constant, where lambda = beta exp(log_rates), beta = sum x.

    Given x / beta in place of x, it is that loss divided by beta.
    """
    rates = np.exp(np.minimum(log_rates, _MOST_LOG_RATE))
    rates *= x.sum(axis=1, keepdims=True)
    energy = rates.sum() - np.vdot(x, log_rates)
    rates -= x
    rates /= len(x)
    return energy / len(x), rates


def gaussian(means: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
    """|x - mean|^2 / (2 sigma^2), where sigma^2 grows with the width so that alpha need not."""
    error = means - x
    scale = 1 / (_VARIANCE_PER_INPUT * error.size)
    return 0.5 * scale * np.vdot(error, error), scale * error


def one_of_many(logits: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    p = class_probabilities(logits, exclusive=True)
    return -np.log(p[truth] + 1e-30).mean(), (p - truth) / len(truth)


def any_of_many(logits: np.ndarray, truth: np.ndarray) -> tuple[float, np.ndarray]:
    energy = np.logaddexp(0, np.where(truth, -logits, logits)).sum()
    return energy / len(truth), (logistic(logits) - truth) / len(truth)


@dataclass(frozen=True)
class Head:
    """A decoder or a classifier, and the weight of its energy in the loss."""

    layer: Affine
    energy: Energy
    weight: float = 1.0


def loss_and_gradients(
    encoders: Sequence[Affine],
    heads: Sequence[Head],
    x: Any,
    targets: Sequence[np.ndarray],
    linear: bool,
) -> tuple[float, list[Affine]]:
    """L, and its gradients in the encoders and then in the heads.

    The heads share out the rows of `x` in order, each taking as many as it has targets. Greedy
    training passes one encoder, and fine-tuning all of them.
    """
    inputs = [x]
    for encoder in encoders:
        inputs.append(code_of(inputs[-1], [encoder], linear))

    loss, gradients, errors = 0.0, [], []
    codes = np.split(inputs[-1], np.cumsum([len(target) for target in targets])[:-1])
    for head, z, target in zip(heads, codes, targets, strict=True):
        energy, error = head.energy(head.layer(z), target)
        error *= head.weight
        loss += head.weight * energy
        gradients.append(head.layer.gradient(z, error))
        errors.append(error @ head.layer.weights.T)

    error = np.concatenate(errors)
    for depth in reversed(range(len(encoders))):
        if not linear:
            error *= inputs[depth + 1] * (1 - inputs[depth + 1])
        gradients.insert(0, encoders[depth].gradient(inputs[depth], error))
        if depth:
            error = error @ encoders[depth].weights.T
    return loss, gradients
