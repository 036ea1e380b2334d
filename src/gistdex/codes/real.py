"""Codes that lose nothing: a vector's own float32 bytes."""

from dataclasses import dataclass

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.codes.codec import Codec
from gistdex.codes.scorer import CodeScorer


@dataclass(frozen=True, eq=False)
class RealCodec(Codec):
    dimensions: int

    @property
    def code_bytes(self) -> int:
        return 4 * self.dimensions

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(vectors, "<f4").view(np.uint8)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return codes.view("<f4")

    def same(self, some: np.ndarray, others: np.ndarray) -> bool:
        return np.allclose(self.decode(some), self.decode(others), 1e-2, 1e-3)

    def query_scorer(self, query: np.ndarray) -> CodeScorer:
        return CodeScorer(lambda codes: self.decode(codes) @ query)

    def neighbour_scorer(self, code: np.ndarray) -> CodeScorer:
        vector = unit_rows(self.decode(code))
        return CodeScorer(lambda codes: unit_rows(self.decode(codes)) @ vector)
