"""A query made ready to score stored codes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np


def signs(codes: np.ndarray) -> np.ndarray:
    """Packed bits as float32 -1 and +1: (n, 8 x bytes)."""
    return np.unpackbits(codes, axis=-1, bitorder="little") * np.float32(2) - 1


# Row b is the eight signs of the byte b.
_BYTE_SIGNS = signs(np.arange(256, dtype=np.uint8)[:, None])


@dataclass(frozen=True)
class CodeScorer:
    score: Callable[[np.ndarray], np.ndarray]
    """From codes, (n, bytes), to scores, (n,)."""
    weights: np.ndarray | None = None
    """Where the score is ``signs(code) @ weights + bias``, which the SIMD scan can compute."""
    bias: float = 0.0

    @classmethod
    def linear(cls, weights: np.ndarray, bias: float = 0.0) -> Self:
        # A table for each byte, unlike a matrix product, gives equal codes exactly equal scores.
        tables = (weights.reshape(-1, 8) @ _BYTE_SIGNS.T).astype(np.float64).ravel()
        starts = np.arange(0, len(tables), 256)
        return cls(lambda codes: tables.take(codes + starts).sum(axis=1) + bias, weights, bias)

    @classmethod
    def hamming(cls, code: np.ndarray) -> Self:
        bits = 8 * len(code)
        return cls(
            lambda codes: 1 - 2 * np.bitwise_count(codes ^ code).sum(axis=1) / bits,
            signs(code) / bits,
        )
