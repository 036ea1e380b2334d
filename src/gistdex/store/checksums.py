"""The checksums that tantivy writes, which its Python package offers no way to verify."""

import mmap
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson


def damaged_files(folder: Path) -> Iterator[str]:
    """A message for each file of a committed segment that does not match its checksum."""
    for segment in orjson.loads((folder / "meta.json").read_bytes())["segments"]:
        for path in folder.glob(f"{segment['segment_id'].replace('-', '')}.*"):
            # Deletions are written beside a segment later, and may be half written just now.
            if path.suffix != ".del" and not _is_sound(path):
                yield f"{path} does not match its checksum"


def _is_sound(path: Path) -> bool:
    """A file ends in a JSON footer, the footer's length, and four bytes of magic number."""
    with suppress(ValueError, KeyError, TypeError):
        try:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as m:
                body = len(m) - 8 - int.from_bytes(m[-8:-4], "little")
                with memoryview(m)[:body] as content:
                    return zlib.crc32(content) == orjson.loads(m[body:-8])["crc"]
        except FileNotFoundError:  # Merged away since it was listed.
            return True
    return False
