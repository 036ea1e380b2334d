"""Documents on their way from the worker that read them to the workers that build their shards.

A spool is a file of blocks. A block starts with where each shard's part of it ends, so a shard
reads only its own documents, and there is one file for each piece however many shards there are.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import orjson

from gistdex._util.files import replacing
from gistdex.document import packed, storable_id, unpacked
from gistdex.formats.reader import Sourced

if TYPE_CHECKING:
    from gistdex.store.layout import Layout

_BLOCK_BYTES = 8_000_000
_OFFSET = np.dtype("<i8")


def write_spool(path: Path, stream: Iterable[Sourced], layout: "Layout") -> None:
    parts, size = [bytearray() for _ in layout.numbers], 0
    with replacing(path) as draft, draft.open("wb") as file:
        for document, origin, place, table in stream:
            record = packed(document), origin, storable_id(place), table
            line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
            parts[layout.number_of(document.id)] += line
            if (size := size + len(line)) >= _BLOCK_BYTES:
                _write_block(file, parts)
                size = 0
        _write_block(file, parts)


def read_spools(paths: Iterable[Path], number: int, layout: "Layout") -> Iterator[Sourced]:
    """One shard's documents, in the order in which they were read."""
    for path in paths:
        with path.open("rb") as file:
            while head := file.read(_OFFSET.itemsize * (layout.count + 1)):
                offsets = (file.tell() + np.frombuffer(head, _OFFSET)).tolist()
                file.seek(offsets[number])
                lines = file.read(offsets[number + 1] - offsets[number]).splitlines()
                yield from map(_sourced, lines)
                file.seek(offsets[-1])


def _write_block(file: BinaryIO, parts: list[bytearray]) -> None:
    file.write(np.cumsum([0, *map(len, parts)], dtype=_OFFSET).tobytes())
    for part in parts:
        file.write(part)
        part.clear()


def _sourced(line: bytes) -> Sourced:
    document, *others = orjson.loads(line)
    return Sourced(unpacked(document), *others)
