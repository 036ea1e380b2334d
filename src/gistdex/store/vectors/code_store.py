"""The forward index: each passage's code, held in memory."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.codes.codec import Codec
from gistdex.codes.flat import Allowed, FlatScan
from gistdex.codes.ivf import IVFScan
from gistdex.codes.scorer import CodeScorer
from gistdex.store.generations import cache_folder
from gistdex.store.keys import passage_key, row_of
from gistdex.store.sqlite.database import Connection
from gistdex.store.vectors.sparse_index import SparseIndex

_KEY = np.dtype("<i8")

Bitmaps = tuple[Allowed | None, Allowed | None]
"""Which codes a scan may return, in the base and in the tail. None allows all."""


def write_block(connection: Connection, keys: np.ndarray, codes: np.ndarray) -> None:
    if len(keys):
        connection.execute(
            "INSERT INTO code_blocks (keys, codes) VALUES (?, ?)",
            (keys.astype(_KEY).tobytes(), codes.tobytes()),
        )


def count_codes(connection: Connection) -> int:
    (size,) = connection.execute("SELECT total(length(keys)) FROM code_blocks").fetchone()
    return int(size) // _KEY.itemsize


def covers(base: int, codes: int) -> bool:
    """Whether a base of this size leaves a tail that is short enough to scan apart."""
    return 8 * codes <= 9 * base


def ivf_folder(index: Path, model: int) -> Path:
    return cache_folder(index) / f"lists-{model:012}"


def saved_ivf_files(folder: Path) -> dict[int, Path]:
    """Each file is named after the number of codes that it holds."""
    return {int(path.stem): path for path in folder.glob("*.faiss") if path.stem.isdecimal()}


@dataclass(frozen=True, eq=False)
class CodeStore:
    """A passage with no word that the model knows has no code, and is in no one's results."""

    keys: np.ndarray
    """Ascending."""
    codes: np.ndarray
    dead_rows: np.ndarray
    last_block: int
    base: FlatScan
    """Covers the first codes, and is shared with earlier snapshots: packing it takes time."""

    @classmethod
    def empty(cls, code_bytes: int) -> Self:
        codes = np.empty((0, code_bytes), np.uint8)
        return cls(np.empty(0, _KEY), codes, np.empty(0, np.int64), 0, FlatScan(codes))

    def updated(
        self,
        connection: Connection,
        last_row: int,
        dead_rows: np.ndarray,
        lists: Path | None = None,
        generation: Path | None = None,
    ) -> Self:
        """This index with the blocks that were written since, up to a row.

        `lists` is the folder in which a writer may have left this model's codes grouped, and
        `generation` the model's own, which has postings if the codes are sparse.
        """
        keys, codes, last_block = [self.keys], [self.codes], self.last_block
        for number, key_bytes, code_bytes in connection.execute(
            "SELECT * FROM code_blocks WHERE number > ? ORDER BY number", (last_block,)
        ).fetchall():
            block_keys = np.frombuffer(key_bytes, _KEY)
            if row_of(block_keys[0]) > last_row:
                break
            keys.append(block_keys)
            codes.append(np.frombuffer(code_bytes, np.uint8).reshape(len(block_keys), -1))
            last_block = number
        joined = np.concatenate(codes)
        posted = generation and SparseIndex.open(generation, joined)
        base = posted or self._base_for(joined, lists)
        return type(self)(np.concatenate(keys), joined, dead_rows, last_block, base)

    def _base_for(self, codes: np.ndarray, lists: Path | None) -> FlatScan:
        grouped = len(self.base) if isinstance(self.base, IVFScan) else 0
        saved = saved_ivf_files(lists) if lists else {}
        if (count := max(saved, default=0)) > grouped:
            return IVFScan.load(codes, saved[count]) or FlatScan(codes)
        return self.base if grouped or covers(len(self.base), len(codes)) else FlatScan(codes)

    def positions(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where the documents' codes are, and how many each has."""
        starts = self.keys.searchsorted(passage_key(rows))
        counts = self.keys.searchsorted(passage_key(rows + 1)) - starts
        return ranges(starts, counts), counts

    def mean_vectors(self, rows: np.ndarray, codec: Codec) -> np.ndarray:
        """The mean of each document's decoded passages; zeros where it has no code."""
        positions, counts = self.positions(rows)
        vectors = codec.decode(self.codes[positions])
        means = np.zeros((len(rows), vectors.shape[1]), np.float32)
        coded = counts > 0
        if coded.any():
            sums = np.add.reduceat(vectors, offsets_of(counts)[:-1][coded])
            means[coded] = sums / counts[coded, None]
        return means

    def top(self, scorer: CodeScorer, depth: int, allowed: Bitmaps | None = None) -> np.ndarray:
        """The keys of at least the `depth` best live passages, or of the best `allowed` ones."""
        in_base, in_tail = allowed or self._live
        positions = self.base.top(scorer, depth, in_base)
        if len(self._tail):
            late = len(self.base) + self._tail.top(scorer, depth, in_tail)
            positions = np.concatenate([positions, late])
        return self.keys[positions]

    def bitmaps(self, wanted: np.ndarray) -> Bitmaps:
        """From a mask over the codes to what `top` takes."""
        base, tail = np.split(wanted, [len(self.base)])
        return self.base.allow(base), self._tail.allow(tail)

    def live_mask(self) -> np.ndarray:
        live = np.ones(len(self.keys), bool)
        live[self.positions(self.dead_rows)[0]] = False
        return live

    @cached_property
    def _live(self) -> Bitmaps:
        return self.bitmaps(self.live_mask()) if len(self.dead_rows) else (None, None)

    @cached_property
    def _tail(self) -> FlatScan:
        return FlatScan(self.codes[len(self.base) :])
