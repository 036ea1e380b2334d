"""Batches whose weighted hinge loss is an unbiased estimate of the paper's criterion:

    C = 1/L sum_l Q(x_l, -1) + 1/M sum_j 1/df_j sum_i Q((d_i, w_j), 1)            (equation 3)

over the L pairs of a passage and a word that it lacks, and the df_j passages of each of M words.
Passages are drawn evenly. Each brings several words of both kinds, which share its MLP's work.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

if TYPE_CHECKING:
    from gistdex.models.comparison.nntr import Settings


@dataclass(frozen=True)
class Batch:
    inputs: csr_array
    """(passages, vocabulary)."""
    words: np.ndarray
    """(passages, pairs): each passage's positive words, then its negative ones."""
    targets: np.ndarray
    """y: (pairs,)."""
    weights: np.ndarray
    """(passages, pairs)."""


class Sampler:
    def __init__(self, inputs: csr_array, settings: "Settings", rng: np.random.Generator) -> None:
        """No row of `inputs` is empty."""
        self._inputs, self._settings, self._rng = inputs, settings, rng
        passages, words = inputs.shape
        df = np.bincount(inputs.indices, minlength=words).astype(np.float64)
        shares = df[inputs.indices] ** -settings.balance
        self._positives = np.concatenate([[0], np.cumsum(shares / shares.sum())])

        # A word is as likely a negative as a positive. With the paper's balance, all are alike.
        odds = df ** (1 - settings.balance)
        odds /= odds.sum()
        self._negatives = np.cumsum(odds)[:-1]
        self._absent = max(float(odds @ (1 - df / passages)), 1e-9)
        """The chance that a word so drawn is missing from a passage."""

    def draw(self) -> Batch:
        settings, rng, x = self._settings, self._rng, self._inputs
        shape = settings.batch, settings.pairs
        passages = rng.integers(x.shape[0], size=settings.batch)
        starts, ends = x.indptr[passages, None], x.indptr[passages + 1, None]
        inputs = x[passages]

        mass = self._positives[ends] - self._positives[starts]
        entries = self._positives.searchsorted(self._positives[starts] + mass * rng.random(shape))
        entries = (entries - 1).clip(starts, ends - 1)
        positive_weights = np.broadcast_to(
            1 if settings.even_passages else mass * x.shape[0], shape
        )

        negatives = self._negatives.searchsorted(rng.random(shape))
        present = inputs[np.arange(settings.batch)[:, None], negatives].toarray() > 0
        negative_weights = ~present / self._absent

        shown = rng.random(inputs.nnz, np.float32) >= settings.dropout
        inputs.data *= shown / np.float32(1 - settings.dropout)
        inputs.eliminate_zeros()
        weights = np.hstack([positive_weights, negative_weights]) / (shape[0] * shape[1])
        return Batch(
            inputs,
            words=np.hstack([x.indices[entries], negatives]),
            targets=np.repeat(np.array([1, -1], np.float32), settings.pairs),
            weights=weights.astype(np.float32),
        )
