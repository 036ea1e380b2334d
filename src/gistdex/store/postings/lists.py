"""Posting lists: for each term, the documents that have it, how often, and where.

A posting is 16 bits: 12 for the gap since the term's previous document, and 4 for its count, from
1 to 14. With `MORE_COUNT` in those 4 bits, it counts 14 and the next entry goes on counting. With
`MORE_GAP`, it only adds to the next gap, in steps of 4,096.

A posting holds no score, so a document's score does not depend on the segment that it is in.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.kernels import helper, with_twin
from gistdex.store.postings.frames import Frames

COUNT_BITS, GAP_BITS = 4, 12
COUNT_MASK, _GAP_MASK = (1 << COUNT_BITS) - 1, (1 << GAP_BITS) - 1
MORE_GAP, MOST_COUNT, MORE_COUNT = 0, 14, 15
_POSTING, _OCCURRENCE, _DOCUMENT, _POSITION = range(4)
"""While inverting: where a term's next posting and position go, and where it last stood."""


class PostingLists(NamedTuple):
    terms: np.ndarray
    """int32 ids, ascending. A term's *place* is its index here."""
    offsets: np.ndarray
    """uint32: where each term's postings start, and where the last end."""
    postings: np.ndarray
    occurrence_offsets: Frames
    """The same for `positions`."""
    positions: Frames
    """Each as the distance from the term's previous one in its document."""

    @classmethod
    def of(
        cls, terms: np.ndarray, positions: np.ndarray, counts: np.ndarray, is_large: bool
    ) -> Self:
        """From the terms of documents laid end to end, of which document `d` has ``counts[d]``."""
        *arrays, starts, gaps = (invert.compiled if is_large else invert.twin)(
            terms, positions, counts
        )
        return cls._make([*arrays, Frames.of_numbers(starts), Frames.of_numbers(gaps)])

    def places(self, ids: Sequence[int]) -> np.ndarray:
        """Of those of the terms that are here."""
        wanted = np.array(ids, np.int32)
        places = self.terms.searchsorted(wanted)
        return (
            places[self.terms.take(places, mode="clip") == wanted]
            if len(self.terms)
            else places[:0]
        )

    def documents(self, places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Those that the mask wants and that have any of the terms, once for each term."""
        return decoded(self.postings, self.offsets, places, wanted)[0]

    def occurrences(self, place: int, wanted: np.ndarray) -> np.ndarray:
        """In the documents that the mask wants, ascending: the document << 32 | the position."""
        places = np.array([place])
        documents, counts, before = decoded(self.postings, self.offsets, places, wanted)
        starts = before + self.occurrence_offsets.numbers(places)
        reached = offsets_of(self.positions.numbers(ranges(starts, counts)))
        bases = (documents << 32) - reached[offsets_of(counts)[:-1]]
        return reached[1:] + bases.repeat(counts)


def _decoded(
    postings: np.ndarray, offsets: np.ndarray, places: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, ...]:
    lists = [postings[offsets[place] : offsets[place + 1]] for place in places.tolist()]
    entries, sizes = np.concatenate([postings[:0], *lists]), list(map(len, lists))
    gaps, counts = (entries >> COUNT_BITS).astype(np.int32), entries & COUNT_MASK
    gaps[counts == MORE_GAP] <<= GAP_BITS
    reached = offsets_of(gaps)
    documents = reached[1:] - reached[offsets_of(sizes)[:-1]].repeat(sizes)
    bounds = offsets_of(np.minimum(counts, MOST_COUNT))
    if not (is_last := (counts != MORE_GAP) & (counts != MORE_COUNT)).all():
        documents, bounds = documents[is_last], bounds[np.append(True, is_last)]
    kept = (wanted.take(documents, mode="clip") & (documents < len(wanted))).nonzero()[0]
    return documents[kept], np.diff(bounds)[kept], bounds[kept]


@with_twin(_decoded)
def decoded(
    postings: np.ndarray, offsets: np.ndarray, places: np.ndarray, wanted: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The wanted documents of one term after another, its counts, and the sum of those before."""
    size = 0
    for place in places:
        size += len(postings[offsets[place] : offsets[place + 1]])
    found, done, before, total = np.empty((3, size), np.int64), 0, 0, 0
    for place in places:
        document = 0
        for entry in postings[offsets[place] : offsets[place + 1]]:
            gap, count = int(entry >> COUNT_BITS), int(entry & COUNT_MASK)
            document += gap << GAP_BITS if count == MORE_GAP else gap
            total += min(count, MOST_COUNT)
            if MORE_GAP < count < MORE_COUNT and document < len(wanted):
                found[0, done], found[1, done], found[2, done] = document, total - before, before
                done, before = done + wanted[document], total
    return found[0, :done], found[1, :done], found[2, :done]


def _invert(terms: np.ndarray, positions: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    order = np.sort(terms.astype(np.int64) << 32 | np.arange(len(terms))) & 0xFFFFFFFF
    documents = np.arange(len(counts), dtype=np.int32).repeat(counts)[order]
    terms, positions = terms[order], positions[order]
    starts_term = np.diff(terms, prepend=-1) != 0
    starts_document = starts_term | (np.diff(documents, prepend=0) != 0)
    positions[1:] -= positions[:-1] * ~starts_document[1:]

    firsts = starts_document.nonzero()[0]
    documents, is_first = documents[firsts], starts_term[firsts]
    gaps = np.where(is_first, documents, np.diff(documents, prepend=0))
    more, last = np.divmod(np.diff(firsts, append=len(terms)) - 1, MOST_COUNT)
    is_far = gaps > _GAP_MASK
    bounds = offsets_of(is_far + more + 1)
    postings = np.full(bounds[-1], MORE_COUNT, np.uint16)
    postings[bounds[1:] - 1] = last + 1
    postings[bounds[:-1] + is_far] |= ((gaps & _GAP_MASK) << COUNT_BITS).astype(np.uint16)
    postings[bounds[:-1][is_far]] = gaps[is_far] >> GAP_BITS << COUNT_BITS | MORE_GAP
    offsets = np.append(bounds[:-1][is_first], bounds[-1]).astype(np.uint32)
    starts = np.append(firsts[is_first], len(terms)).astype(np.uint32)
    return terms[starts_term], offsets, postings, starts, positions


@with_twin(_invert)
def invert(terms: np.ndarray, positions: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The five parts of `PostingLists`, uncompressed, by a counting sort."""
    cursors = np.zeros((terms.max() + 1 if len(terms) else 0, 4), np.uint32)
    _post(terms, positions, counts, cursors, np.empty(0, np.uint16), np.empty(0, np.uint32))
    present = cursors[:, _POSTING].nonzero()[0].astype(np.int32)
    offsets, starts = np.zeros(len(present) + 1, np.uint32), np.zeros(len(present) + 1, np.uint32)
    for place, term in enumerate(present):
        offsets[place + 1] = offsets[place] + cursors[term, _POSTING]
        starts[place + 1] = starts[place] + cursors[term, _OCCURRENCE]
        cursors[term, _POSTING], cursors[term, _OCCURRENCE] = offsets[place], starts[place]
        cursors[term, _DOCUMENT] = 0
    postings, gaps = np.empty(offsets[-1], np.uint16), np.empty(len(terms), np.uint32)
    _post(terms, positions, counts, cursors, postings, gaps)
    return present, offsets, postings, starts, gaps


@helper
def _post(
    terms: np.ndarray,
    positions: np.ndarray,
    counts: np.ndarray,
    cursors: np.ndarray,
    postings: np.ndarray,
    gaps: np.ndarray,
) -> None:
    """Write each term's postings from its cursor on. With no room for them, only count them."""
    tf, start = np.zeros(len(cursors), np.uint8), 0
    for document in range(len(counts)):
        for at in range(start, start + counts[document]):
            term = terms[at]
            next, earlier = np.int64(cursors[term, _POSTING]), tf[term]
            gap = document - np.int64(cursors[term, _DOCUMENT])
            is_far, is_new = gap > _GAP_MASK, (earlier == 0) | (earlier == MOST_COUNT)
            if len(postings):
                if is_far:
                    postings[next] = gap >> GAP_BITS << COUNT_BITS | MORE_GAP
                if is_new:
                    postings[next + is_far] = (gap & _GAP_MASK) << COUNT_BITS | 1
                if earlier:  # From `MOST_COUNT`, this gives `MORE_COUNT`.
                    postings[next - 1] += 1
                before = cursors[term, _POSITION] if earlier else 0
                gaps[cursors[term, _OCCURRENCE]] = positions[at] - before
            tf[term] = 1 if is_new else earlier + 1
            cursors[term, _POSTING] = next + is_far + is_new
            cursors[term, _OCCURRENCE] += 1
            cursors[term, _DOCUMENT], cursors[term, _POSITION] = document, positions[at]
        for at in range(start, start + counts[document]):
            tf[terms[at]] = 0
        start += counts[document]
