"""Telling whether the derived files are as they were written.

tantivy keeps a checksum in each file, which its Python package offers no way to verify.
"""

import mmap
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson

from gistdex.store.tantivy_files import committed_files, read_manifest

MODEL_MANIFEST = "model.json"
"""It lists the checksums of the model's arrays."""
MANIFEST_CHECKSUM = "model.crc32"


def checksum(path: Path) -> int:
    value = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


def array_checksums(folder: Path) -> dict[str, int]:
    """Of a model's arrays, by file name."""
    return {path.name: checksum(path) for path in sorted(folder.glob("*.npy"))}


def damaged_model_files(folder: Path) -> Iterator[str]:
    """A message for each file that has changed. Older models lack some of the checksums."""
    manifest, stored = folder / MODEL_MANIFEST, folder / MANIFEST_CHECKSUM
    if stored.exists() and stored.read_bytes() != b"%d" % checksum(manifest):
        yield f"{manifest} does not match its checksum"
        return
    found = array_checksums(folder)
    for name, listed in orjson.loads(manifest.read_bytes()).get("checksums", {}).items():
        if found.get(name) != listed:
            yield f"{folder / name} does not match its checksum"


def damaged_files(folder: Path) -> Iterator[str]:
    """A message for each file of tantivy's last commit that does not match its checksum."""
    for name in sorted(committed_files(folder, read_manifest(folder))):
        if not _is_sound(folder / name):
            yield f"{folder / name} does not match its checksum"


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
