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
from gistdex.store.sqlite.documents import Rows
from gistdex.store.whole import WholeSnapshot
from gistdex.text.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd

LEAST_OVERLAP = 0.5
_CODE_BYTES, _SKETCH_BYTES = 16, 32


class Group(NamedTuple):
    ids: list[str]
    """Sorted. Each overlaps enough with another of the group, though perhaps not with all."""
    overlap: float
    """The least among the pairs that were found in it."""


class Duplicates(list[Group]):
    """The largest group first."""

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
    documents = _Documents(whole)
    if len(documents) < 2:
        return Duplicates()
    pairs = _likely_pairs(documents.fingerprints(progress), overlap, progress)
    overlaps = np.empty(len(pairs))
    for part in chunks(np.arange(len(pairs))):
        overlaps[part] = documents.overlaps(pairs[part])
        progress("Comparing", int(part[-1]) + 1, len(pairs))
    return _groups(documents, pairs[overlaps >= overlap], overlaps[overlaps >= overlap])


class _Documents:
    """Those of the index, numbered from 0."""

    def __init__(self, whole: WholeSnapshot) -> None:
        self._whole, self._rows = whole, whole.live()

    def __len__(self) -> int:
        return len(self._rows)

    def fingerprints(self, progress: Progress) -> np.ndarray:
        """(documents, bytes): a code, where the model gives binary ones, and then a sketch."""
        reader, parts = self._whole.reader, []
        for rows in chunks(self._rows):
            corpus = reader.corpus(rows.tolist()).whole
            sketches = _sketches(corpus)
            parts.append(np.hstack([_codes(reader.learned, corpus, sketches), sketches]))
            progress("Reading", sum(map(len, parts)), len(self))
        return np.concatenate(parts)

    def overlaps(self, pairs: np.ndarray) -> np.ndarray:
        numbers, places = np.unique(pairs, return_inverse=True)
        corpus = self._whole.reader.corpus(self._rows[numbers].tolist()).whole
        a, b = places.reshape(-1, 2).T
        shared = corpus.counts[a].minimum(corpus.counts[b]).sum(axis=1, dtype=float)
        return shared / np.maximum(corpus.lengths[a], corpus.lengths[b]).clip(1)

    def ids(self, numbers: np.ndarray) -> list[str]:
        return self._whole.read(Rows.ids, self._rows[numbers])


def _sketches(corpus: Corpus) -> np.ndarray:
    """The signs of random projections of sqrt(n(d, w)). Those vectors' cosine is >= overlap."""
    bits = 8 * _SKETCH_BYTES
    hashes = b"".join(hashlib.shake_128(term.encode()).digest(bits) for term in corpus.terms)
    # With entries of only +1 and -1, a short document's projections would often tie at 0.
    directions = np.frombuffer(hashes, np.int8).reshape(-1, bits) + np.float32(0.5)
    return np.packbits(corpus.counts.sqrt() @ directions > 0, axis=1)


def _codes(learned: TrainedModel | None, corpus: Corpus, sketches: np.ndarray) -> np.ndarray:
    """Of whole documents, from a model that is quick. Where there is none, a sketch stands in."""
    if not (learned and learned.is_binary and learned.query.embeds):
        return sketches[:, :0]
    vectors = learned.encoder.encode(corpus)
    codes = learned.codec.encode(vectors)[:, :_CODE_BYTES]
    return np.where(vectors.any(axis=1, keepdims=True), codes, sketches[:, : codes.shape[1]])


def _likely_pairs(fingerprints: np.ndarray, overlap: float, progress: Progress) -> np.ndarray:
    """Sketches differ in angle / pi of their bits, on average. This allows four deviations."""
    bits, chance = 8 * _SKETCH_BYTES, math.acos(overlap) / math.pi
    furthest = bits * chance + 4 * math.sqrt(bits * chance * (1 - chance))
    return near_pairs(fingerprints, _SKETCH_BYTES, furthest, progress)


def _groups(documents: _Documents, pairs: np.ndarray, overlaps: np.ndarray) -> Duplicates:
    numbers, places = np.unique(pairs, return_inverse=True)
    a, b = places.reshape(-1, 2).T
    links = coo_array((overlaps, (a, b)), shape=(len(numbers), len(numbers)))
    count, labels = connected_components(links, directed=False)
    least = np.ones(count)
    np.minimum.at(least, labels[a], overlaps)
    groups = [Group([], overlap) for overlap in least.tolist()]
    for id, label in sorted(zip(documents.ids(numbers), labels.tolist(), strict=True)):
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
