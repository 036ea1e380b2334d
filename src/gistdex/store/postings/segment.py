"""The postings of a range of rows: for each term, the documents that have it, and how often.

A posting is 16 bits: 12 for the gap since the term's previous document, and 4 for its count, from
1 to 14. The other two values of those 4 bits mark an entry that adds to the next posting: to its
gap in steps of 4,096, or to its count.

A posting holds no score, so a document's score does not depend on the segment that it is in.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gistdex.arrays import offsets_of, pair_counts
from gistdex.codes.top_k import best_with_ties, collect, survivors
from gistdex.kernels import helper, with_twin
from gistdex.store.sqlite.token_store import Analyses

_COUNT_BITS, _GAP_BITS = 4, 12
_COUNT_MASK, _GAP_MASK = (1 << _COUNT_BITS) - 1, (1 << _GAP_BITS) - 1
_MORE_GAP, _MOST_COUNT, _MORE_COUNT = 0, 14, 15
_BLOCK_ROWS = 4_096
"""Rows are scored a block at a time, so that their sums stay in the processor's first cache."""
_NEXT, _END, _LAST_ROW = range(3)
"""A term's cursor: its next posting, the end of its postings, and the row that it has reached."""
_WORTH_COMPILING = 5_000_000
"""From this many tokens on, the compiled inversion saves more time than numba takes to load."""


class Segment(NamedTuple):
    """The arrays are read-only."""

    first_row: int
    lengths: np.ndarray
    """float32: the length of each row's document, or 0 if there is none."""
    terms: np.ndarray
    """int32 ids, ascending."""
    offsets: np.ndarray
    """uint32: where each term's postings start, and where the last end."""
    postings: np.ndarray

    @classmethod
    def of(cls, parts: Sequence["TermIds"], first_row: int, end_row: int) -> Self:
        """`parts` are the range's documents, in order."""
        counts = np.zeros((2, end_row - first_row), np.int64)
        for part in parts:
            counts[:, part.rows - first_row] = part.counts
        runs = [np.empty(0, np.int32), *(p.tokens for p in parts), *(p.extras for p in parts)]
        ids = np.concatenate(runs, dtype=np.int32)
        starts = offsets_of(counts.ravel())[:-1].reshape(counts.shape)
        inverted = (invert.compiled if len(ids) >= _WORTH_COMPILING else invert.twin)(
            ids, starts, counts
        )
        arrays = counts[0].astype(np.float32), *inverted
        for array in arrays:
            array.flags.writeable = False
        return cls(first_row, *arrays)

    @property
    def end_row(self) -> int:
        return self.first_row + len(self.lengths)


class TermIds(NamedTuple):
    """As much of some documents' `Analyses` as postings are made from."""

    rows: np.ndarray
    tokens: np.ndarray
    extras: np.ndarray
    counts: tuple[np.ndarray, np.ndarray]
    """Each document's number of tokens, and of extras."""

    @classmethod
    def of(cls, analyses: Analyses) -> Self:
        counts = analyses.lengths, np.diff(analyses.extra_offsets)
        return cls(analyses.rows, analyses.tokens, analyses.extras, counts)


def _invert(
    ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    owners = np.tile(np.arange(lengths.shape[1]), len(lengths)).repeat(lengths.ravel())
    terms, documents, counts = pair_counts(ids.astype(np.int64) << 32 | owners)
    is_first = np.diff(terms, prepend=-1) != 0
    gaps = np.where(is_first, documents, np.diff(documents, prepend=0))
    is_far, is_many = gaps > _GAP_MASK, counts > _MOST_COUNT
    ends = offsets_of(1 + is_far + is_many)
    postings = np.empty(ends[-1], np.uint16)
    postings[ends[:-1][is_far]] = gaps[is_far] >> _GAP_BITS << _COUNT_BITS | _MORE_GAP
    more = np.minimum(counts[is_many] - _MOST_COUNT, _GAP_MASK)
    postings[ends[1:][is_many] - 2] = more << _COUNT_BITS | _MORE_COUNT
    postings[ends[1:] - 1] = (gaps & _GAP_MASK) << _COUNT_BITS | np.minimum(counts, _MOST_COUNT)
    offsets = np.append(ends[:-1][is_first], ends[-1])
    return terms[is_first].astype(np.int32), offsets.astype(np.uint32), postings


@with_twin(_invert)
def invert(
    ids: np.ndarray, starts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A segment's terms, offsets and postings, by a counting sort.

    Document `d` is the runs of `ids` at ``starts[:, d]``, which have ``lengths[:, d]``.
    """
    size = ids.max() + 1 if len(ids) else 0
    cursors = np.zeros(size + 1, np.uint32)
    _post(ids, starts, lengths, cursors[1:], np.empty(0, np.uint16))
    terms = cursors[1:].nonzero()[0].astype(np.int32)
    cursors = cursors.cumsum().astype(np.uint32)
    offsets = np.append(cursors[terms], cursors[-1])
    postings = np.empty(cursors[-1], np.uint16)
    _post(ids, starts, lengths, cursors[:-1], postings)
    return terms, offsets, postings


@helper
def _post(
    ids: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    cursors: np.ndarray,
    postings: np.ndarray,
) -> None:
    """Write each term's postings from its cursor on. With no room for them, only count them."""
    counts, previous = np.zeros(len(cursors), np.int32), np.zeros(len(cursors), np.int32)
    for document in range(lengths.shape[1]):
        for run in range(len(lengths)):
            for term in ids[starts[run, document] :][: lengths[run, document]]:
                counts[term] += 1
        for run in range(len(lengths)):
            for term in ids[starts[run, document] :][: lengths[run, document]]:
                if not counts[term]:
                    continue
                gap, count, first = document - previous[term], counts[term], cursors[term]
                last = first + (gap > _GAP_MASK) + (count > _MOST_COUNT)
                if len(postings):
                    postings[first] = gap >> _GAP_BITS << _COUNT_BITS | _MORE_GAP
                    if count > _MOST_COUNT:
                        more = np.minimum(count - _MOST_COUNT, _GAP_MASK)
                        postings[last - 1] = more << _COUNT_BITS | _MORE_COUNT
                    postings[last] = (gap & _GAP_MASK) << _COUNT_BITS | np.minimum(
                        count, _MOST_COUNT
                    )
                cursors[term], previous[term], counts[term] = last + 1, document, 0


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
    for term, place, share, weight in zip(
        ids, terms.searchsorted(ids), shares, weights, strict=True
    ):
        if place < len(terms) and terms[place] == term:
            documents, counts = _decoded(postings[offsets[place] : offsets[place + 1]], len(sums))
            pooled[documents] += share * counts
        if weight:
            documents = (pooled > 0).nonzero()[0]
            tf, pooled[documents] = pooled[documents], 0
            norms = saturation[0] + saturation[1] * lengths[documents]
            sums[documents] += weight * tf / (tf + norms)
    scores = sums.view(np.int32)
    found = ((scores >= floor) & allowed[first_row : first_row + len(sums)]).nonzero()[0]
    found = found[best_with_ties(scores[found], depth)]
    return first_row + found, scores[found]


def _decoded(postings: np.ndarray, end: int) -> tuple[np.ndarray, np.ndarray]:
    """One term's documents, and its float32 counts in them."""
    values, counts = (
        (postings >> _COUNT_BITS).astype(np.int32),
        (postings & _COUNT_MASK).astype(int),
    )
    more, is_far = (counts == _MORE_COUNT).nonzero()[0], counts == _MORE_GAP
    counts[np.minimum(more + 1, len(counts) - 1)] += values[more]
    counts[more] = values[more] = 0
    documents = np.where(is_far, values << _GAP_BITS, values).cumsum()
    kept = (counts > 0) & (documents < end)
    return documents[kept], counts[kept].astype(np.float32)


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
    """A segment's `depth` best allowed rows that reach `floor`, with ties, and their scores.

    A term of weight 0 adds its count, times its share, to the next term's. A score is the sum of
    weight x tf / (tf + saturation[0] + saturation[1] x length), as the bits of a float32, which
    sort as the number does.
    """
    cursors = np.zeros((len(ids), 3), np.uint64)
    for i, place in enumerate(np.searchsorted(terms, ids)):
        if place < len(terms) and terms[place] == ids[i]:
            cursors[i, _NEXT], cursors[i, _END] = offsets[place], offsets[place + 1]
    sums, pooled = np.zeros(_BLOCK_ROWS, np.float32), np.zeros(_BLOCK_ROWS, np.float32)
    waiting, waits = np.empty(_BLOCK_ROWS + 1, np.uint16), 0
    heap, found = [floor] * min(depth, len(lengths) + 1), [(0, 0)]
    constant, slope = saturation[0], saturation[1]
    for start in range(0, len(lengths), _BLOCK_ROWS):
        block = lengths[start : start + _BLOCK_ROWS]
        first, size = np.uint64(start), np.uint64(len(block))
        for i in range(len(ids)):
            share, weight = shares[i], weights[i]
            at, end, last = cursors[i, _NEXT], cursors[i, _END], cursors[i, _LAST_ROW]
            more: int | np.int64 = 0
            while at < end:  # All unsigned, or each use as an index would test its sign.
                value, count = np.uint64(postings[at] >> _COUNT_BITS), postings[at] & _COUNT_MASK
                if _MORE_GAP < count < _MORE_COUNT:
                    row = last + value - first
                    if row >= size:
                        at -= np.uint64(more > 0)
                        break
                    was = pooled[row]
                    last, tf, more = last + value, was + share * np.float32(count + more), 0
                    if weight:
                        sums[row] += weight * tf / (tf + (constant + slope * block[row]))
                        pooled[row] = 0
                    else:
                        pooled[row], waiting[waits] = tf, row
                        waits += was == 0 and tf > 0
                elif count == _MORE_GAP:
                    last += value << np.uint64(_GAP_BITS)
                else:
                    more = np.int64(value)
                at += np.uint64(1)
            cursors[i, _NEXT], cursors[i, _LAST_ROW] = at, last
            while weight and waits:  # These lack the last term of the word, or were scored.
                waits -= 1
                row = np.uint64(waiting[waits])
                tf, pooled[row] = pooled[row], 0
                sums[row] += weight * tf / (tf + (constant + slope * block[row]))
        collect(sums[: len(block)].view(np.int32), first_row + start, None, allowed, heap, found)
        sums[:] = 0
    return survivors(heap, found)
