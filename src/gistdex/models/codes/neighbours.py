"""Finding the codes near every code, without comparing all pairs.

In semantic hashing (Salakhutdinov & Hinton 2009), a short code is an address, and similar documents
have nearby ones. Here an address is a few of a code's bytes. The codes are sorted by address, and
each is compared with those that follow it, for many choices of bytes (Charikar 2002). So the work
for each code is fixed, however many others crowd its address.
"""

import numpy as np

from gistdex._util.progress import Progress

_SORTS = 128
_ADDRESS_BYTES = 8
_WINDOW = 8
"""How many of the following codes each is compared with."""
_SLOTS = 8
"""A code keeps the nearest of those whose positions are equal modulo this."""
_EMPTY = np.iinfo(np.int64).max


def near_pairs(
    codes: np.ndarray, compared_bytes: int, radius: float, progress: Progress
) -> np.ndarray:
    """Distinct pairs of positions, (n, 2), whose last bytes differ in at most `radius` bits.

    Each code brings only a few of its nearest. A repeated code is paired with its first occurrence.
    """
    whole = np.ascontiguousarray(codes).view(f"V{codes.shape[1]}").ravel()
    _, firsts, inverse = np.unique(whole, return_index=True, return_inverse=True)
    nearest = _nearest(codes[firsts], compared_bytes, radius, progress)
    own, slots = np.nonzero(nearest != _EMPTY)
    a = np.concatenate([firsts[inverse], firsts[own]])
    b = np.concatenate([np.arange(len(codes)), firsts[nearest[own, slots] & 0xFFFFFFFF]])
    pairs = np.unique((np.minimum(a, b) << 32 | np.maximum(a, b))[a != b])
    return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF])


def _nearest(
    codes: np.ndarray, compared_bytes: int, radius: float, progress: Progress
) -> np.ndarray:
    """(codes, slots). A slot holds a distance in its high half, and a position in its low half."""
    rng = np.random.default_rng(0)
    words = np.ascontiguousarray(codes[:, -compared_bytes:]).view(np.uint64)
    nearest = np.full(len(codes) * _SLOTS, _EMPTY)
    for done in range(1, _SORTS + 1):
        addresses = codes.take(rng.choice(codes.shape[1], _ADDRESS_BYTES, replace=False), axis=1)
        order = addresses.view("<u8").ravel().argsort()
        columns = np.ascontiguousarray(words.take(order, axis=0).T)
        for gap in range(1, _WINDOW + 1):
            differing = np.bitwise_count(columns[:, :-gap] ^ columns[:, gap:])
            distances = differing.sum(axis=0, dtype=np.uint16)
            close = np.flatnonzero(distances <= radius)
            a, b, high = order[close], order[close + gap], distances[close].astype(np.int64) << 32
            np.minimum.at(nearest, a * _SLOTS + b % _SLOTS, high | b)
            np.minimum.at(nearest, b * _SLOTS + a % _SLOTS, high | a)
        progress("Looking up", done, _SORTS)
    return nearest.reshape(-1, _SLOTS)
