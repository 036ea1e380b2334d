"""Making segments from the stored rows."""

from collections.abc import Iterator
from itertools import starmap

import numpy as np

from gistdex.arrays import chunks
from gistdex.store.postings import files
from gistdex.store.postings.positions import Positioned
from gistdex.store.postings.segment import Part, Segment
from gistdex.store.snapshot import Snapshot

FEWEST_POSTINGS = 4_000
"""A smaller segment is not saved. Each reader inverts its rows, in about a millisecond."""
MOST_TERMS, MOST_ROWS = 24_000_000, 1 << 17
"""They bound the memory that inverting takes."""

_ROWS_AT_ONCE = 1 << 11
_TERMS_IN_A_FIELD_TERM = 8
"""A field term is a string, and takes about as much memory as so many others."""
_WORTH_COMPILING = 2_000_000
"""From this many words on, the compiled inversion saves more time than numba takes to load."""


def inverted(snapshot: Snapshot, first_row: int) -> Iterator[Segment]:
    """New segments for the rows from this one on. Those of some size are saved."""
    live, totals = snapshot.rows.live(after=first_row - 1), snapshot.totals
    is_large = len(live) * totals.tokens > _WORTH_COMPILING * totals.documents

    def finished(parts: list[Part], first: int, end: int) -> Segment:
        segment = Segment.of(parts, first, end, is_large)
        is_kept = segment.size >= FEWEST_POSTINGS or end <= totals.last_row
        return files.save(snapshot, segment) if is_kept else segment

    ranges = _ranges(snapshot, live, first_row, is_large)
    if not is_large:
        yield from starmap(finished, ranges)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:  # It inverts one range while the next is read.
        pending: list[Future[Segment]] = []
        for one in ranges:
            yield from [pending.pop().result()] if pending else ()
            pending.append(thread.submit(finished, *one))
        yield pending.pop().result()


def _ranges(
    snapshot: Snapshot, live: np.ndarray, first_row: int, is_large: bool
) -> Iterator[tuple[list[Part], int, int]]:
    """The documents of each new segment, its first row, and the row after its last."""
    parts, size = list[Part](), 0
    for rows in chunks(live, _ROWS_AT_ONCE):
        if parts and (size >= MOST_TERMS or rows[-1] - first_row >= MOST_ROWS):
            yield parts, first_row, int(rows[0])
            parts, size, first_row = [], 0, int(rows[0])
        words = Positioned.of(snapshot.rows.analyses(rows), is_large)
        parts.append(Part(rows, words, fields := snapshot.rows.field_terms(rows)))
        size += len(words.terms) + _TERMS_IN_A_FIELD_TERM * sum(map(len, fields))
    if first_row <= snapshot.totals.last_row:
        yield parts, first_row, snapshot.totals.last_row + 1
