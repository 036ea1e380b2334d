"""Telling whether the derived files are as they were written.

tantivy keeps a checksum in each file, which its Python package offers no way to verify.
"""

import mmap
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from gistdex.store.permissions import read_manifest

MODEL_MANIFEST = "model.json"


def array_checksums(folder: Path) -> dict[str, int]:
    """Of a model's arrays, by file name."""
    checksums = {}
    for path in sorted(folder.glob("*.npy")):
        checksum = 0
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
        checksums[path.name] = checksum
    return checksums


def damaged_arrays(folder: Path) -> Iterator[str]:
    """A message for each of a model's arrays that is not the one that its manifest lists."""
    listed = orjson.loads((folder / MODEL_MANIFEST).read_bytes()).get("checksums", {})
    found = array_checksums(folder)
    for name, checksum in listed.items():
        if found.get(name) != checksum:
            yield f"{folder / name} does not match its checksum"


def damaged_files(folder: Path) -> Iterator[str]:
    """A message for each file of a committed segment that does not match its checksum."""
    for segment in orjson.loads(read_manifest(folder))["segments"]:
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
