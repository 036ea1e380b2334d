"""The truncated SVD from which word tables start."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_PASSAGES = 20_000
_POWER_ITERATIONS = 2


def svd_table(weights: "csr_array", dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The top right singular vectors of the row-normalised weights: (words, dimensions), std 1.

    This is the randomised SVD of Halko et al., orthonormalised through the small Gram matrix.
    scikit-learn's ``randomized_svd`` captures the same variance, but on 20,000 abstracts it took
    1.4 to 1.6 CPU seconds against 0.75, and importing it would add 1.2 more to every `learn`.
    """
    if weights.shape[0] > _MOST_PASSAGES:
        weights = weights[np.sort(rng.choice(weights.shape[0], _MOST_PASSAGES, replace=False))]
    norms = np.sqrt(weights.power(2).sum(axis=1))
    x = weights.multiply(1 / np.maximum(norms, 1e-12)[:, None]).tocsr()
    table = rng.standard_normal((x.shape[1], dimensions), np.float32)
    noise = 0.01 * table  # For words outside the sample, and dimensions beyond the rank.
    for _ in range(_POWER_ITERATIONS + 1):
        table = _orthonormal(x.T @ (x @ table))
    return table / max(table.std(), 1e-12) + noise


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(columns.T @ columns)
    scale = np.where(values > 1e-6 * values[-1], 1 / np.sqrt(np.abs(values) + 1e-30), 0)
    return columns @ (vectors * scale)[:, ::-1].astype(np.float32)
