"""All of an index's postings: segments in the cache, and the rows after them inverted on the spot.

Within a generation of the keyword index, rows are only appended and term ids never change. So a
segment stays true, and documents that were removed since are masked when it is read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from gistdex.arrays import chunks
from gistdex.codes.top_k import best_with_ties
from gistdex.deadline import checkpoint, paused
from gistdex.store.postings import files
from gistdex.store.postings.segment import Segment, TermIds, top_bm25
from gistdex.store.snapshot import Snapshot

FEWEST_POSTINGS = 4_000
"""A smaller segment is not saved. Each reader inverts its rows, in about a millisecond."""
MOST_TOKENS, MOST_ROWS = 24_000_000, 1 << 17
"""They bound the memory that inverting takes."""

_ROWS_AT_ONCE = 1 << 11


@dataclass(frozen=True)
class Postings:
    segments: Sequence[Segment]
    """They cover the rows from 1 on, without a gap."""
    live: np.ndarray
    """By row, false if its document was removed."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return snapshot.carry("postings", partial(cls._updated, snapshot))

    @classmethod
    def _updated(cls, snapshot: Snapshot, earlier: Self | None, commit: int) -> Self:
        live = np.ones(snapshot.totals.last_row + 1, bool)
        if earlier:
            live[: len(earlier.live)] = earlier.live
        live[snapshot.rows.removed(after=commit)] = False
        segments = saved_segments(snapshot, earlier.segments if earlier else ())
        with paused():  # An index without a cache would otherwise never get one.
            segments += inverted(snapshot, segments[-1].end_row if segments else 1)
        return cls(segments, live)

    def top(
        self,
        ids: np.ndarray,
        shares: np.ndarray,
        weights: np.ndarray,
        saturation: tuple[float, float],
        allowed: np.ndarray,
        depth: int,
    ) -> np.ndarray:
        """The `depth` best of the `allowed` rows by BM25, and all that tie with the last.

        The terms' float32 `weights` include idf. tf is divided by tf + a + b x length, where
        `saturation` is (a, b).
        """
        query = ids, shares, weights, np.array(saturation, np.float32)
        rows, scores, floor = [np.empty(0, np.int64)], [np.empty(0, np.int32)], 1
        for segment in self.segments if len(ids) else ():
            checkpoint()
            own_rows, own_scores = top_bm25(*segment, *query, allowed, depth, floor)
            if len(own_rows):
                rows.append(own_rows)
                scores.append(own_scores)
            if len(own_rows) >= depth:
                floor = min(own_scores.tolist())
        if len(rows) <= 2:
            return rows[-1]
        return np.concatenate(rows)[best_with_ties(np.concatenate(scores), depth)]


def saved_segments(snapshot: Snapshot, known: Sequence[Segment] = ()) -> list[Segment]:
    """A chain from row 1 on, of the longest at each step. Those `known` are not opened again."""
    held = {one.first_row: one for one in known if len(one.postings) >= FEWEST_POSTINGS}
    longest_first = sorted(files.segment_files(snapshot), key=lambda file: -file.end_row)
    chain, row = list[Segment](), 1
    while True:
        segment = held.get(row)
        reached = segment.end_row if segment else row
        longer = (f for f in longest_first if f.first_row == row and f.end_row > reached)
        segment = next(filter(None, (f.load() for f in longer if f.is_true_of(snapshot))), segment)
        if not segment:
            return chain
        chain.append(segment)
        row = segment.end_row


def inverted(snapshot: Snapshot, first_row: int) -> Iterator[Segment]:
    """New segments for the rows from this one on. Those of some size are saved."""
    parts: list[TermIds] = []
    live, end = snapshot.rows.live(after=first_row - 1), snapshot.totals.last_row + 1
    for rows in chunks(live, _ROWS_AT_ONCE):
        tokens = sum(len(part.tokens) + len(part.extras) for part in parts)
        if parts and (tokens >= MOST_TOKENS or rows[-1] - first_row >= MOST_ROWS):
            yield _finished(snapshot, parts, first_row, int(rows[0]))
            parts, first_row = [], int(rows[0])
        parts.append(TermIds.of(snapshot.rows.analyses(rows)))
    if first_row < end:
        yield _finished(snapshot, parts, first_row, end)


def _finished(snapshot: Snapshot, parts: list[TermIds], first_row: int, end_row: int) -> Segment:
    segment = Segment.of(parts, first_row, end_row)
    is_large = len(segment.postings) >= FEWEST_POSTINGS or end_row <= snapshot.totals.last_row
    return files.save(snapshot, segment) if is_large else segment
