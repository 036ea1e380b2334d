"""The best documents of a segment by BM25."""

import heapq

import numpy as np

from gistdex.codes.top_k import best_with_ties
from gistdex.kernels import helper, with_twin
from gistdex.store.postings.lists import (
    COUNT_BITS,
    COUNT_MASK,
    GAP_BITS,
    MORE_COUNT,
    MORE_GAP,
    MOST_COUNT,
    decoded,
)

_BLOCK_ROWS = 4_096
"""Rows are scored a block at a time, so that their sums stay in the processor's first cache."""
_NEXT, _END, _LAST_ROW = range(3)
"""A term's cursor: its next posting, the end of its postings, and the row that it has reached."""


def _top_bm25(
    first_row: int,
    lengths: np.ndarray,
    terms: np.ndarray,
    offsets: np.ndarray,
    postings: np.ndarray,
    ids: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    saturation: np.ndarray,
    allowed: np.ndarray,
    depth: int,
    floor: int,
) -> tuple[np.ndarray, np.ndarray]:
    sums, pooled = np.zeros((2, len(lengths)), np.float32)
    forms, everything = [], np.ones(len(lengths), bool)
    for term, place, share, weight in zip(
        ids, terms.searchsorted(ids), shares, weights, strict=True
    ):
        if place < len(terms) and terms[place] == term:
            documents, counts, _ = decoded.twin(postings, offsets, np.array([place]), everything)
            pooled[documents] += share * counts.astype(np.float32)
            forms.append(documents)
        while weight and forms:
            documents = forms.pop()
            tf, pooled[documents] = pooled[documents], 0
            norms = saturation[0] + saturation[1] * lengths[documents]
            sums[documents] += weight * tf / (tf + norms)
    scores = sums.view(np.int32)
    found = ((scores >= floor) & allowed[first_row : first_row + len(sums)]).nonzero()[0]
    found = found[best_with_ties(scores[found], depth)]
    return first_row + found, scores[found]


@with_twin(_top_bm25)
def top_bm25(
    first_row: int,
    lengths: np.ndarray,
    terms: np.ndarray,
    offsets: np.ndarray,
    postings: np.ndarray,
    ids: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    saturation: np.ndarray,
    allowed: np.ndarray,
    depth: int,
    floor: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The `depth` best allowed rows that reach `floor`, with ties, and their scores.

    A term of weight 0 adds its count, times its share, to the next term's. A score is the sum of
    weight x tf / (tf + saturation[0] + saturation[1] x length), as the bits of a float32, which
    sort as the number does.
    """
    cursors = _cursors(terms, offsets, ids, len(postings))
    sums, pooled = np.zeros(_BLOCK_ROWS, np.float32), np.zeros(_BLOCK_ROWS, np.float32)
    waiting, risen = np.empty(_BLOCK_ROWS + 1, np.uint16), np.empty(_BLOCK_ROWS + 1, np.uint16)
    heap, found = [floor] * min(depth, len(lengths) + 1), [(0, 0)]
    constant, slope, bits = saturation[0], saturation[1], sums.view(np.int32)
    for start in range(0, len(lengths), _BLOCK_ROWS):
        # All unsigned, or each use as an index would test its sign.
        first, size = np.uint64(start), np.uint64(min(_BLOCK_ROWS, len(lengths) - start))
        bar, waits, rises = np.int32(heap[0]).view(np.float32), 0, 0
        for i in range(len(ids)):
            share, weight, more = shares[i], weights[i], 0
            at, end, row = cursors[i, _NEXT], cursors[i, _END], cursors[i, _LAST_ROW] - first
            is_whole_word = weight != 0 and share == 1 and not waits
            while at < end:
                while is_whole_word and at < end and not more:  # Most postings need only this.
                    entry = np.uint64(postings[at])
                    next_row, own = (
                        row + (entry >> np.uint64(COUNT_BITS)),
                        entry & np.uint64(COUNT_MASK),
                    )
                    if own - np.uint64(1) >= np.uint64(MOST_COUNT) or next_row >= size:
                        break
                    tf, length = np.float32(np.int32(own)), np.float32(lengths[first + next_row])
                    now = sums[next_row] + weight * tf / (tf + (constant + slope * length))
                    if now >= bar:
                        break
                    sums[next_row], row, at = now, next_row, at + np.uint64(1)
                if at == end:
                    break
                gap, count = np.uint64(postings[at] >> COUNT_BITS), postings[at] & COUNT_MASK
                if count == MORE_GAP:
                    row += gap << np.uint64(GAP_BITS)
                elif row + gap >= size:
                    break
                elif count == MORE_COUNT:
                    row, more = row + gap, more + MOST_COUNT
                else:
                    row, tf, more = row + gap, share * np.float32(np.int64(count) + more), 0
                    if not weight:
                        waiting[waits], waits = row, waits + (pooled[row] == 0 and tf > 0)
                        pooled[row] += tf
                    else:
                        if waits:
                            tf, pooled[row] = pooled[row] + tf, 0
                        was, norm = sums[row], constant + slope * np.float32(lengths[first + row])
                        sums[row] = now = was + weight * tf / (tf + norm)
                        if now >= bar and was < bar:  # Sums only rise, so no other need be read.
                            risen[rises], rises = row, rises + 1
                at += np.uint64(1)
            cursors[i, _NEXT], cursors[i, _LAST_ROW] = at, row + first
            while weight and waits:  # These lack the last term of the word, or were scored.
                waits -= 1
                row = np.uint64(waiting[waits])
                tf, pooled[row] = pooled[row], 0
                was, norm = sums[row], constant + slope * np.float32(lengths[first + row])
                sums[row] = now = was + weight * tf / (tf + norm)
                if now >= bar and was < bar:
                    risen[rises], rises = row, rises + 1
        for i in range(rises):
            score, own_row = np.int64(bits[risen[i]]), first_row + start + np.int64(risen[i])
            if score >= heap[0] and allowed[own_row]:
                heapq.heapreplace(heap, score)  # type: ignore[misc]
                found.append((own_row, score))  # type: ignore[arg-type]
        for i in range(_BLOCK_ROWS):
            sums[i] = 0
    best = sorted([one for one in found if one[1] >= heap[0]])
    return np.array([row for row, _ in best]), np.array([score for _, score in best], np.int32)


@helper
def _cursors(terms: np.ndarray, offsets: np.ndarray, ids: np.ndarray, size: int) -> np.ndarray:
    """They stay within the postings, even if the file is damaged."""
    cursors = np.zeros((len(ids), 3), np.uint64)
    for i in range(len(ids)):
        place = np.searchsorted(terms, ids[i])
        if place < len(terms) and terms[place] == ids[i]:
            cursors[i, _NEXT], cursors[i, _END] = offsets[place], min(offsets[place + 1], size)
    return cursors
