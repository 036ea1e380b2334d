"""A codec turns vectors into short codes, and scores codes against a query or each other."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import unit_rows


class Codec(ABC):
    """Each codec is a dataclass, whose fields are stored with the model."""

    @property
    @abstractmethod
    def code_bytes(self) -> int: ...

    @abstractmethod
    def encode(self, vectors: np.ndarray) -> np.ndarray:
        """uint8, (n, code_bytes)."""

    @abstractmethod
    def decode(self, codes: np.ndarray) -> np.ndarray: ...

    def likeness(self, codes: np.ndarray, code: np.ndarray) -> np.ndarray:
        """The similarity of each of the codes to this one, from -1 to 1."""
        return (unit_rows(self.decode(codes)) * unit_rows(self.decode(code))).sum(axis=1)


@dataclass(frozen=True, eq=False)
class RealCodec(Codec):
    """It loses nothing: a code is a vector's own float32 bytes."""

    dimensions: int

    @property
    def code_bytes(self) -> int:
        return 4 * self.dimensions

    def encode(self, vectors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(vectors, "<f4").view(np.uint8)

    def decode(self, codes: np.ndarray) -> np.ndarray:
        return codes.view("<f4")
