"""A codec turns vectors into short codes, and scores codes against a query or each other."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from gistdex._util.arrays import chunks, offsets_of, ranges, unit_rows
from gistdex.errors import UsageError


class Codec(ABC):
    """A way to store vectors. Each is a dataclass, whose fields are stored with the model."""

    @property
    @abstractmethod
    def code_bytes(self) -> int: ...

    @abstractmethod
    def encode(self, vectors: np.ndarray) -> np.ndarray:
        """The vectors' codes: uint8, (n, code_bytes)."""

    @abstractmethod
    def decode(self, codes: np.ndarray) -> np.ndarray: ...

    def likeness(self, codes: np.ndarray, code: np.ndarray) -> np.ndarray:
        """The similarity of each of the codes to this one, from -1 to 1."""
        return (unit_rows(self.decode(codes)) * unit_rows(self.decode(code))).sum(axis=1)


@dataclass(frozen=True, eq=False)
class RealCodec(Codec):
    """A codec that loses nothing: a code is a vector's own float32 bytes."""

    dimensions: int

    @property
    def code_bytes(self) -> int:
        return 4 * self.dimensions

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(vectors, "<f4").view(np.uint8)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return codes.view("<f4")


# Binary codes by iterative quantisation (Gong & Lazebnik 2011), with a linear decoder.
#
#     b = sign((v - mean) P),    v ~ b D + c
#
# P takes the top principal axes and rotates them so that signs lose the least. D and c are fitted
# by least squares. A query is never binarised: q . (b D + c) is linear in the stored bits.

_MOST_VECTORS = 20_000
_ROTATIONS = 30
_ROWS_IN_CACHE = 1_000
_RIDGE = 1e-3


def check_bits(bits: int) -> int:
    if bits != 0 and (bits % 8 or not 16 <= bits <= 512):
        raise UsageError(
            f"a code cannot have {bits} bits: give a multiple of 8 from 16 to 512, "
            "or 0 to keep real values"
        )
    return bits


@dataclass(frozen=True, eq=False)
class BinaryCodec(Codec):
    mean: np.ndarray
    projection: np.ndarray
    """P: (dimensions, bits)."""
    decoder: np.ndarray
    """D: (bits, dimensions)."""
    offset: np.ndarray

    @classmethod
    def fit(cls, vectors: np.ndarray, bits: int, rng: "np.random.Generator") -> Self:
        if len(vectors) > _MOST_VECTORS:
            vectors = vectors[rng.choice(len(vectors), _MOST_VECTORS, replace=False)]
        mean = vectors.mean(axis=0)
        centred = vectors - mean
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :bits]
        projected = centred @ axes
        # With more bits than dimensions the "rotation" is a tight frame, found in the same way.
        rotation = _nearest_orthogonal(rng.standard_normal((axes.shape[1], bits), np.float32))
        blocks = list(chunks(projected, _ROWS_IN_CACHE))
        for _ in range(_ROTATIONS):
            # The columns are centred, so bits of 0 and 1 give the rotation that signs would.
            sums = [rows.T @ (rows @ rotation > 0).astype(rows.dtype) for rows in blocks]
            rotation = _nearest_orthogonal(np.sum(sums, axis=0))
        return cls.with_decoder(vectors, mean, axes @ rotation)

    @classmethod
    def with_decoder(cls, vectors: np.ndarray, mean: np.ndarray, projection: np.ndarray) -> Self:
        """The codec with these bits that best restores `vectors`."""
        b = np.sign((vectors - mean) @ projection)
        mean_b = b.mean(axis=0)
        b -= mean_b
        gram = b.T @ b + _RIDGE * len(b) * np.eye(b.shape[1])
        decoder = np.linalg.solve(gram, b.T @ vectors).astype(np.float32)
        return cls(mean, projection, decoder, vectors.mean(axis=0) - mean_b @ decoder)

    @property
    def code_bytes(self) -> int:
        return len(self.decoder) // 8

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        # In float32 a batch and a single row round differently, which can flip a sign.
        projected = (vectors.astype(np.float64) - self.mean) @ self.projection.astype(np.float64)
        return np.packbits(projected > 0, axis=1, bitorder="little")

    def decode(self, codes: np.ndarray) -> np.ndarray:
        signs = np.unpackbits(codes, axis=-1, bitorder="little") * np.float32(2) - 1
        return signs @ self.decoder + self.offset

    def likeness(self, codes: np.ndarray, code: np.ndarray) -> np.ndarray:
        return 1 - 2 * np.bitwise_count(codes ^ code).sum(axis=1) / (8 * len(code))


def fit_codec(vectors: np.ndarray, bits: int, seed: int = 0, rotate: bool = True) -> Codec:
    """Fit a codec to a sample of the collection's vectors: (n, dimensions), with no row of zeros.

    Without `rotate`, vectors that have a dimension for each bit keep their own signs.
    """
    if check_bits(bits) == 0:
        return RealCodec(vectors.shape[1])
    if not rotate and vectors.shape[1] == bits:
        origin, axes = np.zeros(bits, np.float32), np.eye(bits, dtype=np.float32)
        return BinaryCodec.with_decoder(vectors, origin, axes)
    return BinaryCodec.fit(vectors, bits, np.random.default_rng(seed))


def _nearest_orthogonal(matrix: np.ndarray) -> np.ndarray:
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    return u @ vt


# Sparse codes: a passage as a few learned terms with weights, which an inverted index can hold.
#
# The terms are the centres c of spherical k-means. A vector keeps its nearest few:
#
#     w_j = a cos(v, c_j)^2,    v ~ sum_j w_j c_j
#
# where a gives the sum the length of v. A query is not made sparse to score: q . sum_j w_j c_j.

ENTRY = np.dtype([("term", "<u2"), ("weight", "<f2")])

_USUAL_ENTRIES = 8
_CENTRES_PER_ROOT = 8
_ITERATIONS = 8
_BLOCK = 1_000
_QUERY_TERMS = 16


@dataclass(frozen=True, eq=False)
class SparseCodec(Codec):
    centres: np.ndarray
    """(terms, dimensions), each of length 1."""
    entries: int
    """How many terms a code has."""

    @classmethod
    def fit(cls, vectors: np.ndarray, passages: int, bits: int | None, seed: int) -> Self:
        """Fit to a sample of the vectors of so many `passages`. An entry takes 32 of the `bits`."""
        from sklearn.cluster import KMeans

        count = min(int(_CENTRES_PER_ROOT * math.sqrt(passages)), len(vectors))
        kmeans = KMeans(
            count, init="random", n_init=1, max_iter=_ITERATIONS, random_state=seed % 2**31
        )
        centres = unit_rows(kmeans.fit(vectors / _lengths(vectors)).cluster_centers_)
        entries = max(1, bits // (8 * ENTRY.itemsize)) if bits else _USUAL_ENTRIES
        return cls(centres, min(entries, count))

    @property
    def code_bytes(self) -> int:
        return self.entries * ENTRY.itemsize

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        # In float32 a batch and a single row round differently, which can change the nearest.
        centres = self.centres.astype(np.float64)
        codes = np.empty((len(vectors), self.entries), ENTRY)
        for start in range(0, len(vectors), _BLOCK):
            block = vectors[start : start + _BLOCK].astype(np.float64)
            products = block @ centres.T
            terms = np.sort(np.argpartition(products, -self.entries)[:, -self.entries :])
            weights = np.take_along_axis(products, terms, 1).clip(0) ** 2
            weights *= _lengths(block) / _lengths(_summed(centres, terms, weights))
            part = codes[start : start + _BLOCK]
            part["term"], part["weight"] = terms, weights
        return codes.view(np.uint8)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        entries = entries_of(codes)
        return _summed(self.centres, entries["term"], entries["weight"].astype(np.float32))

    def postings(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each term's postings start, and those: the positions of the codes that have it."""
        terms = entries_of(codes)["term"].ravel()
        starts = offsets_of(np.bincount(terms, minlength=len(self.centres)))
        return starts, (terms.argsort(kind="stable") // self.entries).astype(np.int32)

    def posted(self, query: np.ndarray, starts: np.ndarray, postings: np.ndarray) -> np.ndarray:
        """The positions of the codes that have one of the terms nearest to the query."""
        terms = np.argsort(-(self.centres @ query))[:_QUERY_TERMS]
        return np.unique(postings[ranges(starts[terms], starts[terms + 1] - starts[terms])])

    def products(self, codes: np.ndarray, query: np.ndarray) -> np.ndarray:
        entries, affinities = entries_of(codes), (self.centres @ query).astype(np.float64)
        return (affinities.take(entries["term"]) * entries["weight"]).sum(axis=1)


def entries_of(codes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(codes).view(ENTRY)


def _summed(centres: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    parts = (centres[terms[..., i]] * weights[..., i, None] for i in range(terms.shape[-1]))
    return reduce(np.add, parts)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)
