"""PageRank by power iteration, in NumPy alone, since a search computes it."""

import numpy as np

DAMPING = 0.85
_TOLERANCE = 1e-10


def pagerank(nodes: int, edges: np.ndarray) -> np.ndarray:
    """`edges` is (n, 2): distinct sources and targets. The ranks sum to 1.

    A reader who meets a page with no links goes on to any page.
    """
    sources, targets = edges.T
    shares = DAMPING / np.bincount(sources, minlength=nodes)[sources]
    ranks, change = np.ones(nodes) / max(nodes, 1), np.inf
    while nodes and change > _TOLERANCE:
        followed = np.bincount(targets, ranks[sources] * shares, nodes)
        last, ranks = ranks, followed + (1 - followed.sum()) / nodes
        change = np.abs(ranks - last).sum()
    return ranks
