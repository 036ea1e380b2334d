"""Sparse codes: a passage as a few learned terms with weights, which an inverted index can hold.

The terms are the centres c of spherical k-means. A vector keeps its nearest few:

    w_j = a cos(v, c_j)^2,    v ~ sum_j w_j c_j

where a gives the sum the length of v. A query is not made sparse to score: q . sum_j w_j c_j.
"""

import math
from dataclasses import dataclass, field
from functools import reduce
from typing import Self

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.codes.codec import Codec
from gistdex.codes.scorer import CodeScorer

ENTRY = np.dtype([("term", "<u2"), ("weight", "<f2")])

_USUAL_ENTRIES = 8
_CENTRES_PER_ROOT = 8
_ITERATIONS = 8
_BLOCK = 1_000
# Rounding can swap a code's last term for the next, which turns its vector this little.
_SAME_COSINE = 0.9


@dataclass(frozen=True)
class SparseScorer(CodeScorer):
    affinities: np.ndarray = field(kw_only=True)
    """The query's product with each term's centre, which says whose postings to read."""


@dataclass(frozen=True, eq=False)
class SparseCodec(Codec):
    is_sparse = True

    centres: np.ndarray
    """(terms, dimensions), each of length 1."""
    entries: int
    """How many terms a code has."""

    @classmethod
    def fit(cls, vectors: np.ndarray, passages: int, bits: int | None, seed: int) -> Self:
        """`vectors` is a sample of that many `passages`. An entry takes 32 of the `bits`."""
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

    def same(self, some: np.ndarray, others: np.ndarray) -> bool:
        differing = (some != others).any(axis=1)
        if entries_of(others)["term"].max(initial=0) >= len(self.centres):
            return False
        products = self.directions(some[differing]) * self.directions(others[differing])
        return bool((products.sum(axis=1) > _SAME_COSINE).all())

    def query_scorer(self, query: np.ndarray) -> SparseScorer:
        affinities = (self.centres @ query).astype(np.float64)

        def score(codes: np.ndarray) -> np.ndarray:
            entries = entries_of(codes)
            return (affinities.take(entries["term"]) * entries["weight"]).sum(axis=1)

        return SparseScorer(score, affinities=affinities)

    def neighbour_scorer(self, code: np.ndarray) -> SparseScorer:
        vector = self.directions(code)
        return SparseScorer(
            lambda codes: (self.directions(codes) * vector).sum(axis=1),
            affinities=self.centres @ vector,
        )

    def directions(self, codes: np.ndarray) -> np.ndarray:
        vectors = self.decode(codes)
        return vectors / _lengths(vectors)


def entries_of(codes: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(codes).view(ENTRY)


def _summed(centres: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    parts = (centres[terms[..., i]] * weights[..., i, None] for i in range(terms.shape[-1]))
    return reduce(np.add, parts)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-20)
