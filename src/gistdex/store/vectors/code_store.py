"""The forward index: each passage's code, held in memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from gistdex.arrays import appended, offsets_of, ranges
from gistdex.codes.codec import Codec
from gistdex.codes.flat import Allowed, FlatScan
from gistdex.codes.ivf import IVFScan
from gistdex.codes.scorer import CodeScorer
from gistdex.store.generations import cache_folder
from gistdex.store.keys import passage_key, row_of
from gistdex.store.sqlite.database import Connection

_KEY = np.dtype("<i8")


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
    return {int(path.stem): path for path in folder.glob("*.lists") if path.stem.isdecimal()}


@dataclass(frozen=True, eq=False)
class CodeStore:
    """A passage with no word that the model knows has no code, and is in no one's results."""

    keys: np.ndarray
    """Ascending."""
    codes: np.ndarray
    rows: np.ndarray
    """int32: the row of each code's document."""
    last_block: int
    base: FlatScan
    """Covers the first codes. Any later ones are scanned apart."""

    @classmethod
    def of(cls, keys: np.ndarray, codes: np.ndarray) -> Self:
        return cls(keys, codes, row_of(keys).astype(np.int32), 0, FlatScan(codes))

    @classmethod
    def empty(cls, code_bytes: int) -> Self:
        return cls.of(np.empty(0, _KEY), np.empty((0, code_bytes), np.uint8))

    def updated(
        self,
        connection: Connection,
        last_row: int,
        lists: Path | None = None,
        generation: Path | None = None,
    ) -> Self:
        """This index with the blocks that were written since, up to a row.

        `lists` is the folder in which a writer may have left this model's codes grouped, and
        `generation` the folder of a model whose codes are sparse, which has their postings.
        """
        new_keys, new_codes, last_block = [], [], self.last_block
        for number, key_bytes, code_bytes in connection.execute(
            "SELECT * FROM code_blocks WHERE number > ? ORDER BY number", (last_block,)
        ).fetchall():
            block_keys = np.frombuffer(key_bytes, _KEY)
            if row_of(block_keys[0]) > last_row:
                break
            new_keys.append(block_keys)
            new_codes.append(np.frombuffer(code_bytes, np.uint8).reshape(len(block_keys), -1))
            last_block = number
        codes, rows = appended(self.codes, new_codes), appended(self.rows, [*map(row_of, new_keys)])
        base: FlatScan | None = None
        if generation:
            from gistdex.store.vectors.sparse_index import SparseIndex

            base = SparseIndex.open(generation, codes)
        base = base or self._base_for(codes, lists)
        return type(self)(appended(self.keys, new_keys), codes, rows, last_block, base)

    def _base_for(self, codes: np.ndarray, lists: Path | None) -> FlatScan:
        grouped = len(self.base) if isinstance(self.base, IVFScan) else 0
        saved = saved_ivf_files(lists) if lists else {}
        if (count := max(saved, default=0)) > grouped:
            return IVFScan.load(codes, saved[count]) or FlatScan(codes)
        return self.base if grouped else FlatScan(codes)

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

    def of_passages(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions among `keys` of those that have a code, and their codes."""
        if not len(self.keys):
            return np.empty(0, np.int64), self.codes
        positions = self.keys.searchsorted(keys)
        coded = (self.keys.take(positions, mode="clip") == keys).nonzero()[0]
        return coded, self.codes.take(positions[coded], axis=0)

    def top(self, scorer: CodeScorer, depth: int, allowed: np.ndarray, count: int) -> np.ndarray:
        """The rows of at least the `depth` best passages. `allowed` masks `count` rows."""
        size = len(self.base)
        positions = self.base.top(scorer, depth, Allowed(self.rows[:size], allowed, count))
        if size < len(self.codes):
            late = FlatScan(self.codes[size:]).top(
                scorer, depth, Allowed(self.rows[size:], allowed)
            )
            positions = np.concatenate([positions, size + late])
        return self.rows[positions]
