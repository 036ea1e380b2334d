"""A query in the form that meets sparse codes."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gistdex.codes.scorer import CodeScorer
from gistdex.codes.sparse import SparseCodec, entries_of


@dataclass(frozen=True)
class SparseScorer(CodeScorer):
    affinities: np.ndarray = field(kw_only=True)
    """The query's product with each term's centre, which says whose postings to read."""

    @classmethod
    def product(cls, codec: SparseCodec, query: np.ndarray) -> Self:
        affinities = (codec.centres @ query).astype(np.float64)

        def score(codes: np.ndarray) -> np.ndarray:
            entries = entries_of(codes)
            return (affinities.take(entries["term"]) * entries["weight"]).sum(axis=1)

        return cls(score, affinities=affinities)

    @classmethod
    def cosine(cls, codec: SparseCodec, code: np.ndarray) -> Self:
        vector = codec.directions(code)
        return cls(
            lambda codes: (codec.directions(codes) * vector).sum(axis=1),
            affinities=codec.centres @ vector,
        )
