"""Binary codes by iterative quantisation (Gong & Lazebnik 2011), with a linear decoder.

    b = sign((v - mean) P),    v ~ b D + c

P takes the top principal axes and rotates them so that signs lose the least. D and c are fitted by
least squares. A query is never binarised: q . (b D + c) is linear in the stored bits.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.errors import UsageError
from gistdex.models.codes.codec import Codec, RealCodec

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
    """`vectors` is a sample of the collection's: (n, dimensions), without all-zero rows.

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
