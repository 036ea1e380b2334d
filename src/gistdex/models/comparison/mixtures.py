"""Training the mixture models: a tree of clusters to start from, and tempered EM."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import Sparse, unit_rows
from gistdex._util.progress import Progress
from gistdex.models import kernels
from gistdex.models.comparison.bags import normalised, ratios
from gistdex.models.svd import svd_table

# The tree of clusters from which the mixture models start.

_DIMENSIONS, _ROUNDS = 64, 4


@dataclass(frozen=True)
class Tree:
    """A binary tree of clusters. Nodes are numbered as they were made, so the root is 0."""

    leaves: Sparse
    """1 where a passage is in a leaf: (leaves, passages)."""
    paths: np.ndarray
    """1 where a node is a leaf or one of its ancestors: (leaves, nodes)."""


def cluster_tree(counts: Sparse, idf: np.ndarray, leaves: int, rng: np.random.Generator) -> Tree:
    """Halve the most scattered cluster until there are `leaves`, or each holds equal passages."""
    from scipy.sparse import csr_array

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


# Tempered EM (Hofmann 1999), for models of the form P(w | d) = sum_z shares[d, z] topics[w, z].

Parameters = tuple[np.ndarray, ...]

_HELD_OUT, _COOLING, _LEAST_GAIN = 0.1, 0.9, 1e-3
_FINAL_STEPS = 3
_LOWEST_RATIO = 0.55
"""How far below its best value beta is tried: the first few coolings often do not help."""


def temper(
    counts: Sparse,
    start: Callable[[Sparse], Parameters],
    step: Callable[[Sparse, Parameters, float], Parameters],
    mixture: Callable[[Parameters], Parameters],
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
        likelihood = kernels.log_likelihood(kernels.Sparse(held_out), *mixture(parameters))
        likelihood /= max(held_out.sum(), 1)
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


def folded_in(counts: np.ndarray, p_w_z: np.ndarray, beta: float, steps: int) -> np.ndarray:
    """P(z | d) for new texts, by EM with `p_w_z` fixed. That is tempered, and as for `ratios`."""
    p_z_d = np.ones((len(counts), p_w_z.shape[2]), np.float32)
    for _ in range(steps):
        p_z_d **= beta
        p_z_d = normalised(p_z_d * ratios(counts, p_w_z, p_z_d), axis=1)
    return p_z_d


def e_step(counts: Sparse, shares: np.ndarray, topics: np.ndarray) -> Parameters:
    """With r = n(d, w) / P(w | d): ``r @ topics`` and ``r.T @ shares``.

    Multiplied by `shares` and `topics`, they are n(d, w) P(z | d, w) summed over words and over
    passages. So that posterior, a number for each topic and each word of the corpus, is never held.
    """
    sums = np.zeros_like(shares), np.zeros_like(topics)
    kernels.e_step(kernels.Sparse(counts), shares, topics, *sums)
    return sums
