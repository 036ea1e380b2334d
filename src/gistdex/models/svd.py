"""The truncated SVD from which word tables start."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from gistdex._util.arrays import Sparse
from gistdex.models import kernels

_MOST_PASSAGES = 20_000
_POWER_ITERATIONS = 2
_ROWS_IN_BLOCK = 2_048


def svd_sample(passages: int, rng: np.random.Generator) -> np.ndarray:
    """The positions of the passages that `svd_table` reads. A caller need weigh no others."""
    if passages <= _MOST_PASSAGES:
        return np.arange(passages)
    return np.sort(rng.choice(passages, _MOST_PASSAGES, replace=False))


def svd_table(weights: Sparse, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The top right singular vectors of the row-normalised weights: (words, dimensions), std 1.

    This is the randomised SVD of Halko et al., orthonormalised through the small Gram matrix.
    scikit-learn's ``randomized_svd`` captures the same variance, but it is slower, and every
    `learn` would have to import scikit-learn.
    """
    weights = weights[svd_sample(weights.shape[0], rng)]
    norms = np.sqrt(weights.power(2).sum(axis=1))
    weights.data *= np.repeat(1 / np.maximum(norms, 1e-12), np.diff(weights.indptr))
    x, x_transposed = kernels.Sparse(weights), kernels.Sparse(weights.T.tocsr())

    passages, words = weights.shape
    table, by_word = kernels.aligned(words, dimensions), kernels.aligned(words, dimensions)
    by_passage = kernels.aligned(passages, dimensions)
    rng.standard_normal(dtype=np.float32, out=table)
    noise = 0.01 * table  # For words outside the sample, and dimensions beyond the rank.
    for _ in range(_POWER_ITERATIONS + 1):
        _in_blocks(partial(x.multiply, table, by_passage), passages)
        _in_blocks(partial(x_transposed.multiply, by_passage, by_word), words)
        _orthonormalise(by_word, out=table)
    table /= max(table.std(), 1e-12)
    table += noise
    return table


def _orthonormalise(columns: np.ndarray, out: np.ndarray) -> None:
    values, vectors = np.linalg.eigh(columns.T @ columns)
    scale = np.where(values > 1e-6 * values[-1], 1 / np.sqrt(np.abs(values) + 1e-30), 0)
    mixing = (vectors * scale)[:, ::-1].astype(np.float32)
    _in_blocks(lambda rows: np.matmul(columns[rows], mixing, out=out[rows]), len(columns))


def _in_blocks(work: Callable[[slice], object], rows: int) -> None:
    """Share out blocks of rows among the cores. The blocks do not depend on how many there are."""
    from loky import cpu_count

    blocks = [slice(start, start + _ROWS_IN_BLOCK) for start in range(0, rows, _ROWS_IN_BLOCK)]
    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(work, blocks))
