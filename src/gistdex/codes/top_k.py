"""Selecting the best of many scores."""

import numpy as np


def best_with_ties(scores: np.ndarray, depth: int) -> np.ndarray:
    """The positions of the `depth` best scores, and of all that tie with the last."""
    if len(scores) <= depth:
        return np.arange(len(scores))
    return (scores >= np.partition(scores, -depth)[-depth]).nonzero()[0]
