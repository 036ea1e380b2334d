"""Telling whether a file has changed: by its size and times as git does, or else by its bytes."""

import hashlib
import os
import time

UNSURE = 0
"""Stands for the stamp of a file that could change again without getting another."""

# File systems take their times from a coarse clock. FAT counts in steps of two seconds.
_TICK_NS, _WHOLE_SECONDS_TICK_NS = 25_000_000, 2_000_000_000


def stamp_of(status: os.stat_result) -> int:
    """A program can set a file's time of modification back, but not its time of change."""
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino))


def trusted_stamp(status: os.stat_result, taken_ns: int) -> int:
    """The stamp, unless the status was taken within a tick of the last write."""
    tick = _TICK_NS if status.st_mtime_ns % 1_000_000_000 else _WHOLE_SECONDS_TICK_NS
    times = status.st_mtime_ns, status.st_ctime_ns
    is_racy = any(taken_ns - tick < written < time.time_ns() + tick for written in times)
    return UNSURE if is_racy else stamp_of(status)


def identity_of(status: os.stat_result) -> int:
    """What renaming a file leaves as it is. An inode alone is soon given to another file."""
    return hash((status.st_ino, status.st_mtime_ns))


def digest_of_file(path: str) -> bytes | None:
    """A hash of the file's bytes, or None if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            digest = hashlib.sha256()
            while block := file.read(1 << 16):
                digest.update(block)
    except OSError:
        return None
    return digest.digest()[:16]


def has_changed(path: str, status: os.stat_result) -> bool:
    try:
        return stamp_of(os.stat(path)) != stamp_of(status)  # noqa: PTH116
    except OSError:
        return True
