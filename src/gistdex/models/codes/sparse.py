"""Sparse codes: a passage as a few learned terms with weights, which an inverted index can hold.

The terms are the centres c of spherical k-means. A vector keeps its nearest few:

    w_j = a cos(v, c_j)^2,    v ~ sum_j w_j c_j

where a gives the sum the length of v. A query is not made sparse to score: q . sum_j w_j c_j.
"""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from gistdex._util.arrays import offsets_of, ranges, unit_rows
from gistdex.models.codes.codec import Codec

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
