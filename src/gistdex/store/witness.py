"""A record of the last commit outside the SQLite file, which shows if that has lost writes.

It is written after SQLite has committed, so it can rightly be behind or missing, but never ahead.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

from gistdex.files import replacing

FILE_NAME = "last-commit"


class Witnessed(NamedTuple):
    commit: int = 0
    last_row: int = 0


def record_commit(keywords: Path, commit: int, last_row: int) -> None:
    """`keywords` is the folder of the keyword index."""
    keywords.mkdir(exist_ok=True)
    with replacing(keywords / FILE_NAME) as draft:
        draft.write_bytes(_line(commit, last_row))


def witnessed(keywords: Path) -> Witnessed:
    return _read(keywords) or Witnessed()


def is_damaged(keywords: Path) -> bool:
    return _read(keywords) is None


def _read(keywords: Path) -> Witnessed | None:
    try:
        line = (keywords / FILE_NAME).read_bytes()
        commit, last_row, _ = map(int, line.split()) if line else (0, 0, 0)
    except FileNotFoundError:
        return Witnessed()
    except ValueError:
        return None
    # A power cut can leave it empty.
    return Witnessed(commit, last_row) if line in (b"", _line(commit, last_row)) else None


def _line(commit: int, last_row: int) -> bytes:
    numbers = b"%d %d" % (commit, last_row)
    return b"%b %d\n" % (numbers, zlib.crc32(numbers))
