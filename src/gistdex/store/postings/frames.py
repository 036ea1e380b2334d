"""Long sequences, compressed in frames so that a part can be read without the rest."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import zstandard

from gistdex.arrays import chunks, offsets_of

_NUMBERS_IN_A_FRAME = 1 << 14
# Short repeats are chance here, and a reference to one would cost more than its bytes do.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(1, min_match=7)


class Frames(NamedTuple):
    data: np.ndarray
    """uint8."""
    offsets: np.ndarray
    """int64: where each frame starts, and where the last ends."""

    @classmethod
    def of(cls, contents: Iterable[bytes]) -> Self:
        frames = list(
            map(zstandard.ZstdCompressor(compression_params=_PARAMETERS).compress, contents)
        )
        return cls(np.frombuffer(b"".join(frames), np.uint8), offsets_of(list(map(len, frames))))

    @classmethod
    def of_numbers(cls, numbers: np.ndarray) -> Self:
        return cls.of(map(_byte_planes, chunks(numbers, _NUMBERS_IN_A_FRAME)))

    def content(self, frame: int) -> bytes:
        return zstandard.decompress(self.data[self.offsets[frame] : self.offsets[frame + 1]].data)

    def numbers(self, places: np.ndarray) -> np.ndarray:
        """Those at some ascending places among what `of_numbers` was given, as uint32."""
        numbers, frames = np.zeros(len(places), np.uint32), places // _NUMBERS_IN_A_FRAME
        start = 0
        while start < len(places):
            frame = int(frames[start])
            end, content = int(frames.searchsorted(frame, "right")), self.content(frame)
            planes = np.frombuffer(content, np.uint8, offset=1).reshape(content[0], -1)
            own, within = numbers[start:end], places[start:end] - frame * _NUMBERS_IN_A_FRAME
            for plane in planes[::-1]:
                own <<= 8
                own |= plane.take(within)
            start = end
        return numbers


def _byte_planes(numbers: np.ndarray) -> bytes:
    """Their width, all their low bytes, and then the higher ones, which are mostly zeros."""
    width = np.min_scalar_type(numbers.max()).itemsize
    return bytes([width]) + numbers.astype(f"<u{width}").view(np.uint8).reshape(-1, width).tobytes(
        "F"
    )
