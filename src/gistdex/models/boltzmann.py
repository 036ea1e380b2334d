"""Contrastive divergence (Hinton 2002) for a two-layer model of the exponential family:

    P(x, h) ~ base(x) base(h) exp(a . x + b . h + x W h)

Each layer is independent given the other. A model is its choice of the two kinds of unit.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from gistdex.progress import Progress

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 10, 300, 3_000
_RARE, _LONGEST_MOVE = 0.01, 0.1


@dataclass(frozen=True)
class Units:
    """Each function takes a layer's natural parameters, a row for each passage."""

    draw_visible: Callable[[np.ndarray], np.ndarray]
    draw_hidden: Callable[[np.ndarray], np.ndarray]
    mean_hidden: Callable[[np.ndarray], np.ndarray]


def contrastive_divergence(
    x: "csr_array",
    a: np.ndarray,
    units: Units,
    settings: Any,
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
    reach = 1 / (mean + _RARE)
    reach /= np.average(reach, weights=mean)
    velocities = [np.zeros_like(p) for p in (w, a, b)]
    steps = settings.steps or min(max(x.shape[0] // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        data = x[rng.integers(x.shape[0], size=settings.batch)]
        offset = b - mean @ w
        field = data @ w + offset
        if not np.isfinite(field).all():
            break
        dream = units.draw_visible(units.draw_hidden(field) @ w.T + a)
        h_data, h_dream = units.mean_hidden(field), units.mean_hidden(dream @ w + offset)

        by_b = (h_data - h_dream).mean(axis=0)
        by_a = (data.sum(axis=0) - dream.sum(axis=0)) / settings.batch
        by_w = (data.T @ h_data - dream.T @ h_dream) / settings.batch - np.outer(mean, by_b)
        by_w *= reach[:, None]
        # One wild dream must not throw a unit so far that all later dreams are wild.
        by_w *= _LONGEST_MOVE / np.maximum(np.sqrt(mean @ by_w**2), _LONGEST_MOVE)
        gradients = by_w - settings.decay * w, reach * by_a, by_b
        rate = settings.rate * (1 - step / steps)
        for parameter, velocity, gradient in zip((w, a, b), velocities, gradients, strict=True):
            velocity *= settings.momentum
            velocity += rate * gradient
            parameter += velocity
        progress("Learning", step + 1, steps)
    return w, a, b - mean @ w
