"""Making segments from the stored rows."""

from collections.abc import Iterator

from gistdex.arrays import chunks
from gistdex.store.field_terms import field_terms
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
    parts, size = list[Part](), 0

    def finished(end_row: int) -> Segment:
        segment = Segment.of(parts, first_row, end_row, is_large)
        is_kept = segment.size >= FEWEST_POSTINGS or end_row <= totals.last_row
        return files.save(snapshot, segment) if is_kept else segment

    for rows in chunks(live, _ROWS_AT_ONCE):
        if parts and (size >= MOST_TERMS or rows[-1] - first_row >= MOST_ROWS):
            yield finished(int(rows[0]))
            parts, size, first_row = [], 0, int(rows[0])
        words = Positioned.of(snapshot.rows.analyses(rows), is_large)
        fields = [field_terms(*own) for own in snapshot.rows.labels_and_fields(rows)]
        parts.append(Part(rows, words, fields))
        size += len(words.terms) + _TERMS_IN_A_FIELD_TERM * sum(map(len, fields))
    if first_row <= totals.last_row:
        yield finished(totals.last_row + 1)
