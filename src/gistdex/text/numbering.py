"""From many texts to their term ids, at the speed of array operations."""

from collections.abc import Callable, Sequence

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.text.analyzer import Analyzer
from gistdex.text.memo import Memo

TERM_ID = np.dtype("<i4")

_REMEMBERED = 1_500_000
_SLOT_BITS = 19
_KEY_BYTES = 16
_BLOCK_BYTES = 300_000  # A block's arrays then fit the processor's cache.
_SPACE = ord(" ")
_FIRST_BYTES = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], np.uint64)


class Numberer:
    """Cuts texts into pieces at spaces and plain punctuation, and analyses each piece once.

    A piece of under 16 bytes is its own key, as two integers, in a table with one entry a slot. The
    table answers for nearly all pieces of a block at once, and a dictionary for the rest.
    """

    def __init__(self, analyzer: Analyzer, id_of_word: Callable[[str], int]) -> None:
        """`id_of_word` gives 0 for a word that has no term."""
        self._separators = analyzer.separators
        word_ids = Memo(id_of_word, _REMEMBERED)

        def ids_of_piece(piece: bytes) -> bytes:
            ids = map(word_ids.__getitem__, analyzer.words(piece.decode()))
            return b"".join([id.to_bytes(TERM_ID.itemsize, "little") for id in ids if id])

        self._piece_ids = Memo(ids_of_piece, _REMEMBERED)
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
        block = b" " + block.translate(self._separators) + b" " * _KEY_BYTES
        solid = np.frombuffer(block, np.uint8) != _SPACE
        edges = (solid[1:] != solid[:-1]).nonzero()[0] + 1
        starts, ends = edges[::2], edges[1::2]
        sizes = ends - starts
        eight_bytes_at = np.ndarray(len(block) - 7, "<u8", block, strides=(1,))
        low = eight_bytes_at[starts] & _FIRST_BYTES.take(sizes, mode="clip")
        high = eight_bytes_at[starts + 8] & _FIRST_BYTES.take(sizes - 8, mode="clip")
        slots = ((low * _MIXERS[0] + high * _MIXERS[1]) >> np.uint64(64 - _SLOT_BITS)).view(
            np.int64
        )
        entries = self._table.take(slots, axis=0)
        ids = entries[:, 2].astype(TERM_ID)

        missed = ((entries[:, 0] != low) | (entries[:, 1] != high)).nonzero()[0]
        spans = map(slice, starts[missed].tolist(), ends[missed].tolist())
        found = list(map(self._piece_ids.__getitem__, map(block.__getitem__, spans)))
        found_counts = np.fromiter(map(len, found), np.int64, len(found)) // TERM_ID.itemsize
        counts = (ids > 0).astype(np.int64)
        counts[missed] = found_counts
        offsets = offsets_of(counts)
        tokens = ids.repeat(counts)
        tokens[ranges(offsets[missed], found_counts)] = np.frombuffer(b"".join(found), TERM_ID)

        new = missed[(found_counts <= 1) & (sizes[missed] < _KEY_BYTES)]
        new_ids = np.append(tokens, 0)[offsets[new]] * counts[new]
        self._table[slots[new]] = np.column_stack([low[new], high[new], new_ids.astype(np.uint64)])
        return tokens, np.diff(offsets[starts.searchsorted(bounds + 1)])
