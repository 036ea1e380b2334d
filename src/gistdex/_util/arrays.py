"""Small operations on NumPy arrays that many layers need."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Sparse: TypeAlias = "csr_array"
"""SciPy's type, for modules that must load without SciPy."""


def pair_counts(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The high and low halves of each distinct number, and its count. Sorts `pairs` in place."""
    pairs.sort()
    is_edge = np.ones(len(pairs) + 1, bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    firsts = pairs[edges[:-1]]
    return firsts >> 32, firsts & 0xFFFFFFFF, edges[1:] - edges[:-1]


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """``arange(start, start + length)`` for each pair, joined."""
    offsets = offsets_of(lengths)
    return (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])


CHUNK = 5_000
"""How many documents long work holds at a time."""


def chunks(rows: np.ndarray, size: int = CHUNK) -> Iterator[np.ndarray]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. Zeros stay zeros."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, 1e-20)


def unit_sparse_rows(matrix: Sparse) -> Sparse:
    """Scale each row to length 1, in place."""
    matrix.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return matrix


_PRODUCTS_AT_ONCE, _GROUP = 4_000_000, 16


def nearest_rows(queries: np.ndarray, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each query's `k` greatest dot products with `rows`, greatest first, and their positions."""
    k, block = min(k, len(rows)), max(1, _PRODUCTS_AT_ONCE // len(rows))
    groups = max(k, -(-len(rows) // _GROUP))
    products = np.full((min(block, len(queries)), _GROUP * groups), -np.inf, np.float32)
    best, found = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
    for start in range(0, len(queries), block):
        own = products[: len(queries) - start]
        np.matmul(queries[start : start + block], rows.T, out=own[:, : len(rows)])
        # The best k are in the k groups with the best maxima, so few products need sorting.
        leading = own.reshape(len(own), _GROUP, groups).max(axis=1).argpartition(-k)[:, -k:]
        places = (leading[:, :, None] + groups * np.arange(_GROUP)).reshape(len(own), -1)
        order = np.argsort(-np.take_along_axis(own, places, 1))[:, :k]
        found[start : start + block] = places = np.take_along_axis(places, order, 1)
        best[start : start + block] = np.take_along_axis(own, places, 1)
    return best, found
