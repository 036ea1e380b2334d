"""How a document's term ids are stored, and what each id stands for.

A document is one sequence of ids, each in as few bytes as it needs. A content word is stored as the
id of its spelling, which costs no more than its stem's would. A table gives each id's *role*: for a
content word the id of its stem, and for all else one of the constants below.
"""

import threading
from collections.abc import Sequence
from typing import Self

import numpy as np

from gistdex.arrays import appended, offsets_of
from gistdex.errors import StorageError
from gistdex.kernels import with_twin
from gistdex.store.sqlite.database import Connection
from gistdex.text.numbering import TERM_ID

FUNCTION_WORD = -1
"""It has a place in phrases, like a content word."""
UNPLACED = -2
"""A variant, or a function word's capitals."""
FIELD_WORD = -3
MARK = -4

GAP, HEADING = 0, 1
"""The two ids with the role `MARK`. One ends a field's value, and the other encloses headings."""
FIRST_ROLES = [MARK, MARK]

_BLOCK = 4_000
"""Roles in a row of the table."""
_MORE = 128
"""Set in each byte of a number but its last."""


def packed(ids: np.ndarray, offsets: np.ndarray) -> list[bytes]:
    """Each run of ids, in groups of seven bits with the highest first."""
    octets, ends = _pack(ids, offsets)
    joined, bounds = octets.tobytes(), ends.tolist()
    return list(map(joined.__getitem__, map(slice, bounds, bounds[1:])))


def _pack_in_arrays(ids: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    longer = [(ids >= _MORE).nonzero()[0]]
    while len(longer[-1]):
        longer.append(longer[-1][ids[longer[-1]] >> 7 * len(longer) >= _MORE])
    sizes = np.ones(len(ids), np.int64)
    for places in longer:
        sizes[places] += 1
    ends = offsets_of(sizes)
    octets = np.empty(ends[-1], np.uint8)
    octets[ends[1:] - 1] = ids & 127
    for group, places in enumerate(longer, 1):
        octets[ends[places + 1] - 1 - group] = ids[places] >> 7 * group & 127 | _MORE
    return octets, ends[offsets]


@with_twin(_pack_in_arrays)
def _pack(ids: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    octets, ends, size = np.empty(5 * len(ids), np.uint8), np.zeros(len(offsets), np.int64), 0
    for run in range(len(offsets) - 1):
        for id in ids[offsets[run] : offsets[run + 1]]:
            for shift in (28, 21, 14, 7):  # No branch, since none can be foreseen.
                octets[size] = id >> shift & 127 | _MORE
                size += id >> shift > 0
            octets[size], size = id & 127, size + 1
        ends[run + 1] = size
    return octets[:size], ends


def unpacked(runs: Sequence[bytes], table: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ids laid end to end, their roles by the table, and the offsets of the runs among them."""
    sizes = np.fromiter(map(len, runs), np.int64, len(runs))
    try:
        return _unpack(np.frombuffer(b"".join(runs), np.uint8), sizes, table)
    except IndexError:
        raise StorageError(
            "a document's term ids are damaged: run gistdex check --repair"
        ) from None


def _unpack_in_arrays(
    octets: np.ndarray, sizes: np.ndarray, table: np.ndarray
) -> tuple[np.ndarray, ...]:
    ends = (octets < _MORE).nonzero()[0]
    # Before the first byte comes, by wrapping around, the last. That ends a number too.
    before = octets.take(ends - 1)
    has_more = before >= _MORE
    ids = ((before & 127) * has_more).astype(TERM_ID) << 7 | octets.take(ends)
    places, group = (has_more & (octets.take(ends - 2, mode="wrap") >= _MORE)).nonzero()[0], 2
    while len(places):
        at = ends.take(places) - group
        ids[places] |= (octets.take(at) & 127).astype(TERM_ID) << 7 * group
        places, group = places[octets.take(at - 1) >= _MORE], group + 1
    return ids, table.take(ids.view(np.uint32)), ends.searchsorted(offsets_of(sizes))


@with_twin(_unpack_in_arrays)
def _unpack(octets: np.ndarray, sizes: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
    ids, offsets = np.empty(len(octets), np.int32), np.zeros(len(sizes) + 1, np.int64)
    start = count = number = 0
    for run in range(len(sizes)):
        for at in range(start, start + sizes[run]):  # No branch, since none can be foreseen.
            octet = octets[np.uint64(at)]
            ids[np.uint64(count)] = number = number << 7 | octet & 127
            count += octet < _MORE
            number *= octet >= _MORE
        start += sizes[run]
        offsets[run + 1] = count
    roles = np.empty(count, np.int32)
    for at in range(count):
        if np.uint32(ids[at]) >= len(table):
            raise IndexError
        roles[at] = table[np.uint32(ids[at])]
    return ids[:count], roles, offsets


class Roles:
    """The table in memory. It only ever grows, so only its end is ever read again."""

    def __init__(self) -> None:
        self._known = np.empty(0, TERM_ID)
        self._commit = -1
        self._lock = threading.Lock()

    def table(self, connection: Connection, commit: int | None) -> np.ndarray:
        """With all the ids that the connection sees. That is a `commit`, or None during a write."""
        if commit is None or commit > self._commit:
            with self._lock:
                if len(self._known) < role_count(connection):
                    self._read_on(connection)
                self._commit = max(self._commit, commit or 0)
        table = self._known[:]
        table.flags.writeable = False
        return table

    def copy(self) -> Self:
        """For a writer, whose new roles no reader may have before they are committed."""
        copy = type(self)()
        copy._known = np.frombuffer(self._known.data, TERM_ID)  # It cannot grow in place.
        return copy

    def _read_on(self, connection: Connection) -> None:
        known = len(self._known)
        found = connection.execute(
            "SELECT roles FROM term_roles WHERE block >= ? ORDER BY block", (known // _BLOCK,)
        )
        new = np.frombuffer(b"".join([roles for (roles,) in found]), TERM_ID)[known % _BLOCK :]
        self._known = appended(self._known, [new]) if known else new


def role_count(connection: Connection) -> int:
    """The number of ids that have been given out."""
    found = connection.execute("SELECT block, length(roles) FROM term_roles ORDER BY block DESC")
    block, size = found.fetchone() or (0, 0)
    return block * _BLOCK + size // TERM_ID.itemsize


def append_roles(connection: Connection, roles: Sequence[int]) -> None:
    first = role_count(connection) // _BLOCK
    found = connection.execute("SELECT roles FROM term_roles WHERE block = ?", (first,)).fetchone()
    joined = (found[0] if found else b"") + np.array(roles, TERM_ID).tobytes()
    size = _BLOCK * TERM_ID.itemsize
    blocks = (joined[start : start + size] for start in range(0, len(joined), size))
    connection.executemany("REPLACE INTO term_roles VALUES (?, ?)", enumerate(blocks, first))
