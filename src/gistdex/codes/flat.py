"""Finding the best of many codes.

A linear score of sign bits is searched in two steps. A weighted Hamming distance to the query's
own signs, a few instructions for each code, makes a shortlist, and the exact score ranks that.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from gistdex.arrays import chunks, ranges
from gistdex.codes.scorer import CodeScorer
from gistdex.codes.top_k import best_with_ties
from gistdex.deadline import checkpoint
from gistdex.kernels import Kernel, popcount, with_twin

_SHORTLIST_PER_HIT = 6
_SCORED_AT_ONCE = 16_384
_COMPARED_AT_ONCE = 2_048


class Allowed(NamedTuple):
    """Code `i` may be returned if ``mask[documents[i]]``."""

    documents: np.ndarray
    """int32."""
    mask: np.ndarray
    size: int | None = None
    """How many of the mask are true, if that is known."""


class FlatScan:
    """Searches a fixed array of codes, (n, bytes)."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes

    def __len__(self) -> int:
        return len(self.codes)

    def top(self, scorer: CodeScorer, depth: int, allowed: Allowed | None = None) -> np.ndarray:
        """The positions of the `depth` best codes, and of all that tie with the last."""
        allowed = allowed or Allowed(np.zeros(len(self), np.int32), np.ones(1, bool))
        if scorer.weights is not None and _SHORTLIST_PER_HIT * depth < len(self):
            positions = self._shortlist(scorer.weights, _SHORTLIST_PER_HIT * depth, allowed)
        else:
            positions = allowed.mask[allowed.documents[: len(self)]].nonzero()[0]
        if len(positions) <= depth:
            return positions
        scores = []
        for block in chunks(positions, _SCORED_AT_ONCE):
            checkpoint()
            scores.append(scorer.score(self.codes.take(block, axis=0)))
        return positions[best_with_ties(np.concatenate(scores), depth)]

    def _shortlist(self, weights: np.ndarray, size: int, allowed: Allowed) -> np.ndarray:
        everything = np.array([[0, len(self)]])
        return nearest_codes(self._words, everything, *query_words(weights), *allowed[:2], size)

    @cached_property
    def _words(self) -> np.ndarray:
        return as_words(self.codes)


def as_words(codes: np.ndarray) -> np.ndarray:
    """(n, words) of uint64, read-only. Only codes that need padding are copied."""
    if spare := -codes.shape[1] % 8:
        codes = np.pad(codes, [(0, 0), (0, spare)])
    words = np.ascontiguousarray(codes).view(np.uint64)
    words.flags.writeable = False
    return words


@Kernel
def query_words(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The query's signs, and a mask of its stronger half, packed as a code is."""
    median = np.sort(np.abs(weights))[(len(weights) - 1) // 2]
    signs, strong = np.zeros((2, (len(weights) + 63) // 64), np.uint64)
    for i, weight in enumerate(weights):
        signs[i // 64] |= np.uint64(weight > 0) << np.uint64(i % 64)
        strong[i // 64] |= np.uint64(abs(weight) > median) << np.uint64(i % 64)
    return signs, strong


def _nearest_codes(
    words: np.ndarray,
    spans: np.ndarray,
    signs: np.ndarray,
    strong: np.ndarray,
    documents: np.ndarray,
    mask: np.ndarray,
    size: int,
) -> np.ndarray:
    found, scores = [], []
    for start, end in spans.tolist():
        distances = np.zeros(end - start, np.int16)
        for column, own_signs, own_strong in zip(words[start:end].T, signs, strong, strict=True):
            wrong = column ^ own_signs
            distances += np.bitwise_count(wrong) + 2 * np.bitwise_count(wrong & own_strong)
        found.append(mask.take(documents[start:end]))
        scores.append(-distances)
    kept = np.concatenate(found)
    positions = ranges(spans[:, 0], spans[:, 1] - spans[:, 0])[kept]
    return positions[best_with_ties(np.concatenate(scores)[kept], size)]


@with_twin(_nearest_codes)
def nearest_codes(
    words: np.ndarray,
    spans: np.ndarray,
    signs: np.ndarray,
    strong: np.ndarray,
    documents: np.ndarray,
    mask: np.ndarray,
    size: int,
) -> np.ndarray:
    """The `size` allowed codes within `spans` that are nearest to `signs`, with ties.

    A `strong` bit that differs counts three times.
    """
    width, flat = words.shape[1], words.ravel()
    scores, farthest = np.empty(_COMPARED_AT_ONCE, np.int32), 3 * 64 * width + 1
    passing, positions, kept_scores = np.empty(_COMPARED_AT_ONCE, np.uint32), [0], [0]
    # The scores are small integers, so counting them tells the least that is among the best.
    counts, floor, above = np.zeros(farthest + 1, np.int64), 1, 0
    for first, end in spans:
        for start in range(first, end, _COMPARED_AT_ONCE):
            count = min(_COMPARED_AT_ONCE, end - start)
            block = flat[start * width : (start + count) * width]
            if width == 2:  # The default size. With a constant stride, the loop vectorises.
                signs_0, signs_1, strong_0, strong_1 = signs[0], signs[1], strong[0], strong[1]
                for i in range(count):
                    a, b = block[2 * i] ^ signs_0, block[2 * i + 1] ^ signs_1
                    twice = popcount(a & strong_0) + popcount(b & strong_1)
                    scores[i] = farthest - popcount(a) - popcount(b) - 2 * twice
            else:
                for i in range(count):
                    scores[i] = farthest
                    for k in range(width):
                        a = block[width * i + k] ^ signs[k]
                        scores[i] -= popcount(a) + 2 * popcount(a & strong[k])
            passed = 0
            for i in range(count):  # No branch, since none can be foreseen.
                passing[passed] = i
                passed += scores[i] >= floor
            count = 0
            for k in range(passed):
                i, is_allowed = passing[k], mask[documents[start + passing[k]]]
                passing[count], count = i, count + is_allowed
                counts[scores[i]] += is_allowed
            above += count
            while above - counts[floor] >= size:
                above, floor = above - counts[floor], floor + 1
            for k in range(count):
                if scores[passing[k]] >= floor:
                    positions.append(start + passing[k])
                    kept_scores.append(scores[passing[k]])
    return np.array(positions)[np.array(kept_scores) >= floor]
