"""Groups of documents that are copies, or nearly so.

A code says what a document is about, and many documents are about the same. So each code is
followed by a sketch of the very words (Charikar 2002), which tells a copy from its neighbours.
Documents that are near in those bits are candidates, and their stored terms decide:

    overlap(a, b) = sum_w min(n(a, w), n(b, w)) / max(|a|, |b|)
"""

import hashlib
import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gistdex._util.arrays import chunks
from gistdex._util.notebook import frame_of
from gistdex._util.progress import Progress
from gistdex.errors import UsageError
from gistdex.store.model import TrainedModel
from gistdex.store.reader import Reader
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.text.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

LEAST_OVERLAP = 0.5
_CODE_BYTES, _SKETCH_BYTES = 16, 32


class Group(NamedTuple):
    """Documents that are near copies."""

    ids: list[str]
    """Their ids, sorted. Each overlaps enough with another, though perhaps not with all."""
    overlap: float
    """The least overlap among the pairs that were found."""


class Duplicates(list[Group]):
    """A list of groups, the largest first."""

    def to_frame(self) -> "pd.DataFrame":
        """A pandas frame with a row for each document that is in a group."""
        rows = (
            {"id": id, "group": number, "overlap": group.overlap}
            for number, group in enumerate(self)
            for id in group.ids
        )
        return frame_of(rows, ("id", "group", "overlap"))


def find_duplicates(whole: WholeSnapshot, overlap: float, progress: Progress) -> Duplicates:
    if not LEAST_OVERLAP <= overlap <= 1:
        raise UsageError(f"the overlap is a share from {LEAST_OVERLAP} to 1, not {overlap}")
    if len(rows := whole.live()) < 2:
        return Duplicates()
    # Sketches differ in angle / pi of their bits, on average. This allows four deviations.
    bits, chance = 8 * _SKETCH_BYTES, math.acos(overlap) / math.pi
    radius = bits * chance + 4 * math.sqrt(bits * chance * (1 - chance))
    pairs = rows[_near_pairs(_fingerprints(whole.reader, rows, progress), radius, progress)]
    overlaps = np.empty(len(pairs))
    for part in chunks(np.arange(len(pairs))):
        overlaps[part] = _overlaps(whole.reader, pairs[part])
        progress("Comparing", int(part[-1]) + 1, len(pairs))
    return _groups(whole, pairs[overlaps >= overlap], overlaps[overlaps >= overlap])


def _fingerprints(reader: Reader, rows: np.ndarray, progress: Progress) -> np.ndarray:
    """Each document's code, where the model gives binary ones, and then its sketch."""
    parts = []
    for part in chunks(rows):
        corpus = reader.corpus(part.tolist()).whole
        sketches = _sketches(corpus)
        parts.append(np.hstack([_codes(reader.learned, corpus, sketches), sketches]))
        progress("Reading", sum(map(len, parts)), len(rows))
    return np.concatenate(parts)


def _overlaps(reader: Reader, pairs: np.ndarray) -> np.ndarray:
    rows, places = np.unique(pairs, return_inverse=True)
    corpus = reader.corpus(rows.tolist()).whole
    a, b = places.reshape(-1, 2).T
    shared = corpus.counts[a].minimum(corpus.counts[b]).sum(axis=1, dtype=float)
    return shared / np.maximum(corpus.lengths[a], corpus.lengths[b]).clip(1)


def _sketches(corpus: Corpus) -> np.ndarray:
    """The signs of random projections of sqrt(n(d, w)). Those vectors' cosine is >= overlap."""
    bits = 8 * _SKETCH_BYTES
    hashes = b"".join(hashlib.shake_128(term.encode()).digest(bits) for term in corpus.terms)
    # With entries of only +1 and -1, a short document's projections would often tie at 0.
    directions = np.frombuffer(hashes, np.int8).reshape(-1, bits) + np.float32(0.5)
    return np.packbits(corpus.counts.sqrt() @ directions > 0, axis=1)


def _codes(learned: TrainedModel | None, corpus: Corpus, sketches: np.ndarray) -> np.ndarray:
    """Whole documents' codes, if the model is quick. A sketch stands in for an empty vector."""
    if not (learned and learned.is_binary and learned.query.embeds):
        return sketches[:, :0]
    vectors = learned.encoder.encode(corpus)
    codes = learned.codec.encode(vectors)[:, :_CODE_BYTES]
    return np.where(vectors.any(axis=1, keepdims=True), codes, sketches[:, : codes.shape[1]])


def _groups(whole: WholeSnapshot, pairs: np.ndarray, overlaps: np.ndarray) -> Duplicates:
    """The connected components of the pairs of rows."""
    rows, places = np.unique(pairs, return_inverse=True)
    a, b = places.reshape(-1, 2).T
    links = coo_array((overlaps, (a, b)), shape=(len(rows), len(rows)))
    count, labels = connected_components(links, directed=False)
    least = np.ones(count)
    np.minimum.at(least, labels[a], overlaps)
    groups = [Group([], overlap) for overlap in least.tolist()]
    for id, label in sorted(zip(whole.read(Rows.ids, rows), labels.tolist(), strict=True)):
        groups[label].ids.append(id)
    return Duplicates(sorted(groups, key=lambda group: (-len(group.ids), group.ids)))


# Finding the codes near every code, without comparing all pairs.
#
# In semantic hashing (Salakhutdinov & Hinton 2009), a short code is an address, and similar
# documents have nearby ones. Here an address is a few of a code's bytes. The codes are sorted by
# address, and each is compared with those that follow it, for many choices of bytes (Charikar
# 2002). So the work for each code is fixed, however many others crowd its address.

_SORTS = 128
_ADDRESS_BYTES = 8
_WINDOW = 8
"""How many of the following codes each is compared with."""
_SLOTS = 8
"""A code keeps the nearest of those whose positions are equal modulo this."""
_EMPTY = np.iinfo(np.int64).max


def _near_pairs(codes: np.ndarray, radius: float, progress: Progress) -> np.ndarray:
    """Distinct pairs of positions, (n, 2), whose sketches differ in at most `radius` bits.

    Each code brings only a few of its nearest. A repeated code is paired with its first occurrence.
    """
    whole = np.ascontiguousarray(codes).view(f"V{codes.shape[1]}").ravel()
    _, firsts, inverse = np.unique(whole, return_index=True, return_inverse=True)
    nearest = _nearest(codes[firsts], radius, progress)
    own, slots = np.nonzero(nearest != _EMPTY)
    a = np.concatenate([firsts[inverse], firsts[own]])
    b = np.concatenate([np.arange(len(codes)), firsts[nearest[own, slots] & 0xFFFFFFFF]])
    pairs = np.unique((np.minimum(a, b) << 32 | np.maximum(a, b))[a != b])
    return np.column_stack([pairs >> 32, pairs & 0xFFFFFFFF])


def _nearest(codes: np.ndarray, radius: float, progress: Progress) -> np.ndarray:
    """Each code's slots. A slot holds a distance in its high half, and a position in its low."""
    rng = np.random.default_rng(0)
    words = np.ascontiguousarray(codes[:, -_SKETCH_BYTES:]).view(np.uint64)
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
