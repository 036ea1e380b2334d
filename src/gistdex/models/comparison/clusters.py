"""The tree of clusters from which the mixture models start."""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from gistdex._util.arrays import unit_rows
from gistdex.models.comparison.bags import normalised
from gistdex.models.svd import svd_table

_DIMENSIONS, _ROUNDS = 64, 4


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered in the order of their making, so the root is 0."""

    leaves: csr_array
    """1 where a passage is in a leaf: (leaves, passages)."""
    paths: np.ndarray
    """1 where a node is a leaf or one of its ancestors: (leaves, nodes)."""


def cluster_tree(counts: csr_array, idf: np.ndarray, leaves: int, rng: np.random.Generator) -> Tree:
    """Halve the most scattered cluster until there are `leaves`, or each holds equal passages."""
    weights = counts.log1p().multiply(idf).tocsr()
    vectors = unit_rows(weights @ svd_table(weights, _DIMENSIONS, rng))

    def entry(path: list[int], members: np.ndarray) -> tuple[float, list[int], np.ndarray]:
        return -float(vectors[members].var(axis=0).sum()) * len(members), path, members

    clusters = [entry([0], np.arange(len(vectors)))]
    while len(clusters) < leaves and clusters[0][0] < -1e-4:
        node = 2 * len(clusters) - 1
        _, path, members = heapq.heappop(clusters)
        side = _halves(vectors[members])
        heapq.heappush(clusters, entry([*path, node], members[side]))
        heapq.heappush(clusters, entry([*path, node + 1], members[~side]))

    paths = np.zeros((len(clusters), 2 * len(clusters) - 1), np.float32)
    leaf_of = np.empty(len(vectors), np.int64)
    for leaf, (_, path, members) in enumerate(clusters):
        paths[leaf, path], leaf_of[members] = 1, leaf
    ones = np.ones(len(vectors), np.float32)
    return Tree(csr_array((ones, (leaf_of, np.arange(len(vectors))))), paths)


def cluster_words(cluster_counts: np.ndarray) -> np.ndarray:
    """P(w | cluster), from (clusters, vocabulary) to its transpose, with no word ruled out."""
    own = normalised(np.ascontiguousarray(cluster_counts.T), axis=0)
    return 0.5 * own + 0.5 * own.mean(axis=1, keepdims=True)


def _halves(vectors: np.ndarray) -> np.ndarray:
    """2-means, from a cut across the principal axis."""
    centred = vectors - vectors.mean(axis=0)
    side = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    for _ in range(_ROUNDS):
        one, other = centred[side].mean(axis=0), centred[~side].mean(axis=0)
        side = centred @ (one - other) > (one @ one - other @ other) / 2
    return side
