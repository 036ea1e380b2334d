"""Long sequences, compressed in frames so that a part can be read without the rest."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import zstandard

from gistdex.arrays import chunks, offsets_of

_NUMBERS_IN_A_FRAME = 1 << 14
# Short repeats are chance here, and a reference to one would cost more than its bytes do.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(1, min_match=7, write_checksum=True)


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
        frames, found, start = places // _NUMBERS_IN_A_FRAME, [np.empty(0, np.uint32)], 0
        while start < len(places):
            end = int(frames.searchsorted(frame := int(frames[start]), "right"))
            within = places[start:end] - frame * _NUMBERS_IN_A_FRAME
            found.append(_joined(self._planes(frame).take(within, axis=1)))
            start = end
        return np.concatenate(found)

    def between(self, start: int, end: int) -> np.ndarray:
        """The same for a range of places."""
        first, skipped = divmod(start, _NUMBERS_IN_A_FRAME)
        frames = range(first, -(-end // _NUMBERS_IN_A_FRAME)) if start < end else ()
        found = [np.empty(0, np.uint32), *map(_joined, map(self._planes, frames))]
        return np.concatenate(found)[skipped : skipped + end - start]

    def _planes(self, frame: int) -> np.ndarray:
        content = self.content(frame)
        return np.frombuffer(content, np.uint8, offset=1).reshape(content[0], -1)


def _joined(planes: np.ndarray) -> np.ndarray:
    numbers: np.ndarray = planes[-1].astype(np.uint32)
    for plane in planes[-2::-1]:
        numbers = numbers << 8 | plane
    return numbers


def _byte_planes(numbers: np.ndarray) -> bytes:
    """Their width, all their low bytes, and then the higher ones, which are mostly zeros."""
    width = np.min_scalar_type(numbers.max()).itemsize
    return bytes([width]) + numbers.astype(f"<u{width}").view(np.uint8).reshape(-1, width).tobytes(
        "F"
    )
