"""Gradient descent, for models whose gradients are written out by hand."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-8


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
