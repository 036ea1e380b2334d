"""Gradient descent and contrastive divergence, for models whose gradients are written by hand."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import Sparse
from gistdex._util.progress import Progress
from gistdex.models.contract import falling_rates
from gistdex.models.settings import setting

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


def logistic(a: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * a)


class Gradient(NamedTuple):
    values: np.ndarray
    rows: np.ndarray | slice = slice(None)
    """The distinct rows of the parameter that `values` are for. The others are not touched."""


class Descent:
    """Changes `parameters` in place, each by its own gradient and at its own rate."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self._parameters = parameters

    def step(self, gradients: Iterable[Gradient], rates: Iterable[float]) -> None:
        for parameter, (g, rows), rate in zip(self._parameters, gradients, rates, strict=True):
            parameter[rows] -= rate * g


class Adam(Descent):
    """Kingma & Ba 2015."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        super().__init__(parameters)
        self._moments = [(np.zeros_like(p), np.zeros_like(p)) for p in parameters]
        self._steps = 0

    def step(self, gradients: Iterable[Gradient], rates: Iterable[float]) -> None:
        self._steps += 1
        unbiased = (1 - _BETA_2**self._steps) ** 0.5 / (1 - _BETA_1**self._steps)
        directions = []
        for (means, squares), (g, rows) in zip(self._moments, gradients, strict=True):
            means[rows] = mean = _BETA_1 * means[rows] + (1 - _BETA_1) * g
            squares[rows] = square = _BETA_2 * squares[rows] + (1 - _BETA_2) * g * g
            directions.append(Gradient(mean / (np.sqrt(square) + _EPSILON), rows))
        super().step(directions, [unbiased * rate for rate in rates])


# Contrastive divergence (Hinton 2002) for a two-layer model of the exponential family:
#
#     P(x, h) ~ base(x) base(h) exp(a . x + b . h + x W h)
#
# Each layer is independent given the other. A model is its choice of the two kinds of unit.

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 10, 300, 3_000
_RARE, _MAX_NORM = 0.01, 0.1


@dataclass(frozen=True)
class ContrastiveSettings:
    units: int = setting(64, "hidden units", least=1, most=1024)
    words: int = setting(3_000, "most words in the vocabulary", least=2, most=30_000)
    batch: int = setting(64, "passages in a step", least=1, most=1024)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.05, "the first learning rate, which falls linearly to 0")
    momentum: float = setting(0.9, "share of a step that carries over to the next", most=0.999)
    decay: float = setting(0.001, "weight decay")


@dataclass(frozen=True)
class Units:
    """A model's two kinds of unit, as functions of a layer's natural parameters, by passage."""

    draw_visible: Callable[[np.ndarray], np.ndarray]
    draw_hidden: Callable[[np.ndarray], np.ndarray]
    mean_hidden: Callable[[np.ndarray], np.ndarray]


def contrastive_divergence(
    x: Sparse,
    a: np.ndarray,
    units: Units,
    settings: ContrastiveSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """W, a and b, by CD-1 with momentum from the given `a`.

    The steps are taken with x centred, which is the same model but far better conditioned, and a
    rare word takes longer steps than a common one.
    """
    mean = x.mean(axis=0).astype(np.float32)
    w = 0.01 * rng.standard_normal((x.shape[1], settings.units), np.float32)
    b = np.zeros(settings.units, np.float32)
    word_rates = 1 / (mean + _RARE)
    word_rates /= np.average(word_rates, weights=mean)
    velocities = [np.zeros_like(p) for p in (w, a, b)]
    steps = settings.steps or min(max(x.shape[0] // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    for rate in falling_rates(settings.rate, steps, progress):
        data = x[rng.integers(x.shape[0], size=settings.batch)]
        offset = b - mean @ w
        field = data @ w + offset
        if not np.isfinite(field).all():
            break
        sample = units.draw_visible(units.draw_hidden(field) @ w.T + a)
        h_data, h_model = units.mean_hidden(field), units.mean_hidden(sample @ w + offset)

        by_b = (h_data - h_model).mean(axis=0)
        by_a = (data.sum(axis=0) - sample.sum(axis=0)) / settings.batch
        by_w = (data.T @ h_data - sample.T @ h_model) / settings.batch - np.outer(mean, by_b)
        by_w *= word_rates[:, None]
        # Clip each unit's gradient: one extreme sample could otherwise make training diverge.
        by_w *= _MAX_NORM / np.maximum(np.sqrt(mean @ by_w**2), _MAX_NORM)
        gradients = by_w - settings.decay * w, word_rates * by_a, by_b
        for parameter, velocity, gradient in zip((w, a, b), velocities, gradients, strict=True):
            velocity *= settings.momentum
            velocity += rate * gradient
            parameter += velocity
    return w, a, b - mean @ w
