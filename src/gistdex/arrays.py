"""Small operations on NumPy arrays that many layers need."""

from collections.abc import Iterator, Sequence

import numpy as np


def pair_counts(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The high and low halves of each distinct number, and its count. Sorts `pairs` in place."""
    pairs.sort()
    is_edge = np.ones(len(pairs) + 1, bool)
    np.not_equal(pairs[1:], pairs[:-1], out=is_edge[1:-1])
    edges = is_edge.nonzero()[0]
    distinct = pairs[edges[:-1]]
    return distinct >> 32, distinct & 0xFFFFFFFF, edges[1:] - edges[:-1]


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
