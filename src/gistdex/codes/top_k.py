"""Selecting the best of many integer scores, for the scans of codes and of postings."""

import heapq

import numpy as np

from gistdex.kernels import helper

_BLOCK = 64


def best_with_ties(scores: np.ndarray, depth: int) -> np.ndarray:
    """The positions of the `depth` best scores, and of all that tie with the last."""
    if len(scores) <= depth:
        return np.arange(len(scores))
    return (scores >= np.partition(scores, -depth)[-depth]).nonzero()[0]


@helper
def collect(
    scores: np.ndarray,
    first: int,
    documents: np.ndarray | None,
    allowed: np.ndarray,
    heap: list[int],
    found: list[tuple[int, int]],
) -> None:
    """Add to `found` each allowed position, counted from `first`, whose score enters the heap.

    The heap holds the best scores so far. `allowed` is by position, or else by its `documents`.
    """
    floor = heap[0]
    for start in range(0, len(scores), _BLOCK):
        block = scores[start : start + _BLOCK]
        best = np.int32(0)
        for i in range(len(block)):  # This loop vectorises, and rules out nearly every block.
            best = max(best, block[i])
        if best < floor:
            continue
        for i in range(len(block)):
            score, position = int(block[i]), first + start + i
            if score >= floor and allowed[position if documents is None else documents[position]]:
                heapq.heapreplace(heap, np.int64(score))  # type: ignore[misc]
                found.append((position, np.int64(score)))  # type: ignore[arg-type]
                floor = heap[0]


@helper
def survivors(heap: list[int], found: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """The positions and scores of those that are still among the best."""
    positions = np.array([position for position, score in found if score >= heap[0]], np.int64)
    return positions, np.array([score for _, score in found if score >= heap[0]], np.int32)
