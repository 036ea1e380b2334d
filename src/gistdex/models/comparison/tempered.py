"""Tempered EM (Hofmann 1999), for models of the form P(w | d) = sum_z shares[d, z] topics[w, z]."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from gistdex._util.progress import Progress
from gistdex.models import kernels

Parameters = tuple[np.ndarray, ...]

_HELD_OUT, _COOLING, _LEAST_GAIN = 0.1, 0.9, 1e-3
_FINAL_STEPS = 3
_LOWEST_RATIO = 0.55
"""How far below its best value beta is tried: the first few coolings often do not help."""


def temper(
    counts: csr_array,
    start: Callable[[csr_array], Parameters],
    step: Callable[[csr_array, Parameters, float], Parameters],
    mixture: Callable[[Parameters], tuple[np.ndarray, np.ndarray]],
    most_steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Parameters, float]:
    """Run EM while held-out words grow likelier; then lower beta, until that no longer helps.

    `mixture` gives the shares and topics that parameters imply. Returns the last beta as well.
    """
    held_out = counts.copy()
    held_out.data = rng.binomial(counts.data.astype(np.int64), _HELD_OUT).astype(np.float32)
    held_out.eliminate_zeros()
    training = counts - held_out
    parameters = start(training)

    beta = best_beta = 1.0
    best, highest, previous = parameters, -np.inf, -np.inf
    for done in range(most_steps):
        parameters = step(training, parameters, beta)
        likelihood = log_likelihood(held_out, *mixture(parameters)) / max(held_out.sum(), 1)
        if likelihood > highest:
            best, best_beta, highest = parameters, beta, likelihood
        if likelihood < previous + _LEAST_GAIN:
            beta *= _COOLING
        if beta < _LOWEST_RATIO * best_beta:
            break
        previous = likelihood
        progress("Learning", done + 1, None)
    for _ in range(_FINAL_STEPS):
        best = step(counts, best, best_beta)
    return best, best_beta


def log_likelihood(counts: csr_array, shares: np.ndarray, topics: np.ndarray) -> float:
    return kernels.log_likelihood(kernels.Sparse(counts), shares, topics)


def e_step(counts: csr_array, shares: np.ndarray, topics: np.ndarray) -> Parameters:
    """With r = n(d, w) / P(w | d): ``r @ topics`` and ``r.T @ shares``.

    Multiplied by `shares` and `topics`, they are n(d, w) P(z | d, w) summed over words and over
    passages. So that posterior, a number for each topic and each word of the corpus, is never held.
    """
    sums = np.zeros_like(shares), np.zeros_like(topics)
    kernels.e_step(kernels.Sparse(counts), shares, topics, *sums)
    return sums
