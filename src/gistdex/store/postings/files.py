"""Segments on disk. What is missing is inverted again.

A file's name holds its rows, and the number and time of the commit that it was made from. So a
file is ignored if the database beside it, such as a restored copy, has had another history.
"""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gistdex.array_files import read_arrays, write_arrays
from gistdex.files import replacing
from gistdex.progress import notices
from gistdex.store.generations import keywords_folder
from gistdex.store.permissions import cannot_read
from gistdex.store.postings.segment import ARRAY_TYPES, Segment
from gistdex.store.snapshot import Snapshot

SUFFIX = ".segment"
_TYPES = [*ARRAY_TYPES, np.int64]


class SegmentFile(NamedTuple):
    path: Path
    first_row: int
    end_row: int
    commit: int
    microseconds: int

    def is_true_of(self, snapshot: Snapshot) -> bool:
        return _microseconds(snapshot.commit_time(self.commit) or 0) == self.microseconds

    def load(self, *, verify: bool = False) -> Segment | None:
        """None if the file has gone or is damaged. Only `verify` reads all of it."""
        try:
            *arrays, (checksum,) = read = read_arrays(self.path, len(_TYPES))
        except PermissionError as error:
            raise cannot_read(self.path) from error
        except (OSError, ValueError):
            return None
        if [(array.dtype, array.ndim) for array in read] != [(type, 1) for type in _TYPES]:
            return None
        segment = Segment.from_arrays(self.first_row, arrays)
        words = segment.words
        if segment.end_row != self.end_row or len(words.offsets) != len(words.terms) + 1:
            return None
        return None if verify and checksum != _checksum(arrays) else segment


def postings_folder(snapshot: Snapshot) -> Path:
    return keywords_folder(snapshot.folder, snapshot.state.keywords)


def segment_files(snapshot: Snapshot) -> list[SegmentFile]:
    named = [(p, p.stem.split("-")) for p in postings_folder(snapshot).glob(f"*{SUFFIX}")]
    return [
        SegmentFile(path, *map(int, numbers))
        for path, numbers in named
        if len(numbers) == 4 and all(map(str.isdecimal, numbers))
    ]


def save(snapshot: Snapshot, segment: Segment) -> Segment:
    """Returns the saved segment, which takes no memory, or this one if it cannot be written."""
    if snapshot.read_only:
        return segment
    folder, totals = postings_folder(snapshot), snapshot.totals
    numbers = segment.first_row, segment.end_row, totals.commit, _microseconds(totals.time)
    file = SegmentFile(folder / ("-".join(map(str, numbers)) + SUFFIX), *numbers)
    try:
        with replacing(file.path) as draft:
            write_arrays(draft, [*segment.arrays, np.array([_checksum(segment.arrays)], np.int64)])
    except OSError as error:
        notices.warning("cannot write %s (%s), so searches start slowly", folder, error.strerror)
    return file.load() or segment


def damaged_segments(snapshot: Snapshot) -> Iterator[str]:
    for file in segment_files(snapshot):
        if not file.load(verify=True) and file.path.exists():  # A writer may have merged it.
            yield f"{file.path} is damaged"


def _microseconds(time: float) -> int:
    return round(time * 1e6)


def _checksum(arrays: Sequence[np.ndarray]) -> int:
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(array.data, checksum)
    return checksum
