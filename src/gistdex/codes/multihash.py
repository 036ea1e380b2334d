"""Semantic hashing's lookup (Salakhutdinov & Hinton 2009): a short code is an address.

The likes of a code are at the addresses within a small Hamming ball around its own. A long code is
cut into several short ones, and is met through any of them (Norouzi, Punjani & Fleet 2012).
"""

from collections.abc import Iterator

import numpy as np

from gistdex.progress import Progress

_RADIUS = 1
_SPARE_BITS, _FEWEST_BITS, _MOST_BITS = 3, 8, 32
"""There are 2^3 addresses for each code, so most are empty."""
_BLOCK = 5_000


def neighbours(codes: np.ndarray, most: int, progress: Progress) -> Iterator[np.ndarray]:
    """Pairs of positions, (n, 2), a block at a time: each code with the nearest in its balls.

    A repeated code is paired with its first occurrence alone, so no number of copies is slow.
    """
    import faiss

    whole = np.ascontiguousarray(codes).view(f"V{codes.shape[1]}").ravel()
    _, firsts, inverse = np.unique(whole, return_index=True, return_inverse=True)
    pairs = np.column_stack([firsts[inverse], np.arange(len(codes))])
    yield pairs[pairs[:, 0] != pairs[:, 1]]

    bits = 8 * codes.shape[1]
    address = min(max(len(firsts).bit_length() + _SPARE_BITS, _FEWEST_BITS), _MOST_BITS, bits)
    index = faiss.IndexBinaryMultiHash(bits, bits // address, address)
    index.nflip = _RADIUS
    index.add(codes[firsts])
    for start in range(0, len(firsts), _BLOCK):
        asked = firsts[start : start + _BLOCK]
        found = index.search(codes[asked], most + 1)[1]
        own, place = np.nonzero((found >= 0) & (firsts[found] != asked[:, None]))
        yield np.column_stack([asked[own], firsts[found[own, place]]])
        progress("Looking up", start + len(asked), len(firsts))
