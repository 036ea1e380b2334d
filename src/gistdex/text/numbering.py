"""From many texts to their term ids, at the speed of array operations."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.text.memo import Memo
from gistdex.text.variants import JOINERS

TERM_ID = np.dtype("<i4")

_REMEMBERED, _MOST_POOLED_BYTES = 1_500_000, 64_000_000
_SLOT_BITS = 19
_KEY_BYTES = 16
_BLOCK_BYTES = 300_000  # A block's arrays then fit the processor's cache.
_SPACE = ord(" ")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)
# For `bytes.translate`: a space for each ASCII character that bears on no term.
_SEPARATORS = bytes(
    c if c > 127 or chr(c).isalnum() or chr(c) in f"{JOINERS}+#" else _SPACE for c in range(256)
)
_ENDS_A_CLAUSE = np.isin(np.arange(256), list(b".,"))


def as_bytes(ids: Iterable[int]) -> bytes:
    """A few ids as an array of `TERM_ID`."""
    return b"".join([number.to_bytes(4, "little") for number in ids])


class Numberer:
    """Cuts texts into pieces at spaces and plain punctuation, and analyses each piece once.

    The ids of all pieces lie end to end in a pool. A piece of under 16 bytes is its own key, as two
    integers, in a table with one entry a slot. The table gives the place in the pool for nearly all
    pieces of a block at once, and a dictionary gives it for the rest.
    """

    def __init__(self, ids_of_piece: Callable[[str], bytes]) -> None:
        """`ids_of_piece` gives an array of `TERM_ID`."""
        pool = self._pool = bytearray()

        def pooled(piece: bytes) -> int:
            """The start of the piece's ids in the high half, and their number in the low half."""
            start = len(pool)
            pool.extend(ids_of_piece(piece.decode()))
            return (start << 32 | len(pool) - start) // TERM_ID.itemsize

        self._places = Memo(pooled, _REMEMBERED)
        self._table = np.zeros((1 << _SLOT_BITS, 3), np.uint64)

    def number(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The texts' term ids laid end to end, and the offsets of the texts among them."""
        encoded = [text.encode(errors="replace") for text in texts]
        bounds = offsets_of([len(text) + 1 for text in encoded])
        cuts = np.unique(bounds[:-1] // _BLOCK_BYTES, return_index=True)[1].tolist()
        blocks = [
            self._number_block(b" ".join(encoded[a:b]), bounds[a : b + 1] - bounds[a])
            for a, b in zip(cuts, [*cuts[1:], len(texts)], strict=True)
        ]
        ids, lengths = map(np.concatenate, zip(*blocks, strict=True))
        return ids, offsets_of(lengths)

    def _number_block(self, block: bytes, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self._pool) > _MOST_POOLED_BYTES:
            self._pool.clear()
            self._places.clear()
            self._table[:] = 0
        block = b" " + block.translate(_SEPARATORS) + b" " * _KEY_BYTES
        octets = np.frombuffer(block, np.uint8)
        solid = octets != _SPACE
        edges = (solid[1:] != solid[:-1]).nonzero()[0] + 1
        starts, ends = edges[::2], edges[1::2]
        sizes = ends - starts - _ENDS_A_CLAUSE.take(octets.take(ends - 1))
        eight_bytes_at = np.ndarray(len(block) - 7, "<u8", block, strides=(1,))
        low = eight_bytes_at[starts] & _FIRST_BYTES.take(sizes, mode="clip")
        high = eight_bytes_at[starts + 8] & _FIRST_BYTES.take(sizes - 8, mode="clip")
        slots = ((low * _MIXERS[0] + high * _MIXERS[1]) >> np.uint64(64 - _SLOT_BITS)).view(
            np.int64
        )
        entries = self._table.take(slots, axis=0)
        places = entries[:, 2].astype(np.int64)

        missed = ((entries[:, 0] != low) | (entries[:, 1] != high)).nonzero()[0]
        spans = map(slice, starts[missed].tolist(), (starts + sizes)[missed].tolist())
        pieces = map(block.__getitem__, spans)
        places[missed] = np.fromiter(map(self._places.__getitem__, pieces), np.int64, len(missed))
        new = missed[sizes[missed] < _KEY_BYTES]
        self._table[slots[new]] = np.column_stack(
            [low[new], high[new], places[new].view(np.uint64)]
        )

        counts = places & 0xFFFFFFFF
        ids = np.frombuffer(self._pool, TERM_ID).take(ranges(places >> 32, counts))
        return ids, np.diff(offsets_of(counts)[starts.searchsorted(bounds + 1)])
