"""A codec turns vectors into short codes, and scores codes against a query or each other."""

from typing import ClassVar, Protocol

import numpy as np

from gistdex.codes.scorer import CodeScorer


class Codec(Protocol):
    """Each codec is a dataclass, whose fields are stored with the model."""

    is_binary: ClassVar[bool] = False
    """Whether a code is sign bits, which can be searched by Hamming distance."""
    is_sparse: ClassVar[bool] = False
    """Whether a code is a few terms, which an inverted index can hold."""

    @property
    def code_bytes(self) -> int: ...

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        """uint8, (n, code_bytes)."""

    def decode(self, codes: np.ndarray) -> np.ndarray: ...

    def same(self, some: np.ndarray, others: np.ndarray) -> bool:
        """Whether codes are equal but for rounding, which differs between processors."""

    def query_scorer(self, query: np.ndarray) -> CodeScorer:
        """Scores a code by the dot product of its vector with `query`."""

    def neighbour_scorer(self, code: np.ndarray) -> CodeScorer:
        """Scores a code by its similarity to this one, from -1 to 1."""
