"""Which documents to label next.

This is greedy facility location. A document's cover is its cosine with the nearest labelled one.
Each choice is the document that would add the most cover, summed over all documents and weighted by
the classifier's uncertainty about each. So the choices are typical, unlike one another, and where
the classifier is unsure.
"""

import heapq
from collections.abc import Iterable

import numpy as np

CANDIDATES = 3_000
"""How many to choose among. Memory grows with its square."""


def uncertainties(probabilities: np.ndarray) -> np.ndarray:
    """1 for a tie between the two likeliest classes, falling to 0 as any decision gets clear."""
    second, first = np.sort(probabilities, axis=1)[:, -2:].T
    return 1 - np.maximum(first - second, 2 * second - 1)


def choose(
    candidates: np.ndarray, uncertainty: np.ndarray, labelled: Iterable[np.ndarray], n: int
) -> list[int]:
    """Choose `n` positions among `candidates`, best first. All the vectors are of topics."""
    cover = np.zeros(len(candidates), np.float32)
    for block in labelled:
        np.maximum(cover, (block @ candidates.T).max(axis=0), out=cover)
    similarity = candidates @ candidates.T
    uncertainty = uncertainty.astype(np.float32)

    def gain(candidate: int) -> float:
        return float(np.maximum(similarity[candidate] - cover, 0) @ uncertainty)

    # A gain only ever falls, so most need not be computed again (Minoux's lazy greedy).
    queue = [(-gain(candidate), candidate) for candidate in range(len(candidates))]
    heapq.heapify(queue)
    chosen: list[int] = []
    while queue and len(chosen) < n:
        candidate = heapq.heappop(queue)[1]
        entry = -gain(candidate), candidate
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            chosen.append(candidate)
            np.maximum(cover, similarity[candidate], out=cover)
    return chosen
