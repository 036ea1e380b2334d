"""A query in the form that meets sparse codes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gistdex.codes.scorer import Probe
from gistdex.codes.sparse import SparseCoder, entries_of


@dataclass(frozen=True)
class SparseProbe(Probe):
    affinities: np.ndarray = field(kw_only=True)
    """The query's product with each term's centre, which says whose postings to read."""

    @classmethod
    def product(cls, coder: SparseCoder, query: np.ndarray) -> Self:
        affinities = (coder.centres @ query).astype(np.float64)

        def score(codes: np.ndarray) -> np.ndarray:
            entries = entries_of(codes)
            return (affinities.take(entries["term"]) * entries["weight"]).sum(axis=1)

        return cls(score, affinities=affinities)

    @classmethod
    def cosine(cls, coder: SparseCoder, code: np.ndarray) -> Self:
        vector = coder.directions(code)
        return cls(
            lambda codes: (coder.directions(codes) * vector).sum(axis=1),
            affinities=coder.centres @ vector,
        )
