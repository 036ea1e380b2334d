"""An index as one collection, whether it is plain or sharded. Tasks read and write through this.

Rows are those of the whole index, as in `gistdex.store.reader`.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

import numpy as np

from gistdex._util.arrays import chunks
from gistdex.document import Document
from gistdex.engine.conditions import Condition
from gistdex.store.layout import reader_over
from gistdex.store.reader import Reader
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite.documents import Rows, Version
from gistdex.store.store import Store

if TYPE_CHECKING:
    from gistdex.store.transaction import WriteTransaction

Value = TypeVar("Value")


@dataclass(frozen=True)
class WholeSnapshot:
    """A snapshot of every shard, open in this process."""

    root: Snapshot
    """Holds the settings, the model, the watches and the cache."""
    shards: Sequence[Snapshot]
    shard_of: Callable[[str], int]
    """From an id to the number of the shard that holds it."""

    @classmethod
    def of_plain(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot, [snapshot], lambda _: 0)

    @cached_property
    def reader(self) -> Reader:
        return reader_over(self.root, list(self.shards))

    @property
    def version(self) -> Hashable:
        """Changes with every write."""
        return self.root.state, *(shard.state for shard in self.shards)

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Compute a value once for as long as the whole index stays as it is."""
        slot: list[Any] = self.root.remember(("whole", key), lambda: [None])
        if (held := slot[0]) is None or held[0] != self.version:
            held = slot[0] = self.version, compute()
        return held[1]

    # Finding rows

    def live(self) -> np.ndarray:
        return self.remember("live", lambda: self.joined(s.rows.live() for s in self.shards))

    def find(self, id: str) -> int | None:
        number = self.shard_of(id)
        row = self.shards[number].rows.find(id)
        return row and row * len(self.shards) + number

    def require(self, ids: Sequence[str]) -> np.ndarray:
        rows = [self.find(id) for id in ids]
        if None in rows:
            self.root.rows.require([ids[rows.index(None)]])  # Raises the usual error.
        return np.array(rows, np.int64)

    def version_of(self, id: str) -> Version | None:
        return self.shards[self.shard_of(id)].rows.versions_of([id]).get(id)

    def from_origins(self, origins: Collection[str]) -> np.ndarray:
        if not origins:
            return np.empty(0, np.int64)
        return self.joined(shard.rows.from_origins(origins) for shard in self.shards)

    def joined(self, rows_of_shards: Iterable[np.ndarray]) -> np.ndarray:
        """From each shard's own rows, in the order of the shards, to rows of the whole."""
        return np.concatenate([own * len(self.shards) + n for n, own in enumerate(rows_of_shards)])

    def split(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each shard with some of the rows: its number, their positions, and its own rows."""
        own, numbers = np.divmod(rows, len(self.shards))
        for number in np.unique(numbers).tolist():
            positions = np.flatnonzero(numbers == number)
            yield number, positions, own[positions]

    # Reading rows. Answers come in the order of the rows.

    def read(
        self, method: Callable[[Rows, np.ndarray], Iterable[Value]], rows: np.ndarray
    ) -> list[Value]:
        """Apply a method of `Rows` that gives an item for each row, such as `Rows.ids`."""
        items: list[Any] = [None] * len(rows)
        for number, positions, own in self.split(rows):
            found = (
                item for part in chunks(own) for item in method(self.shards[number].rows, part)
            )
            for position, item in zip(positions.tolist(), found, strict=True):
                items[position] = item
        return items

    def documents(self, rows: np.ndarray) -> Iterator[Document]:
        for part in chunks(rows):
            yield from self.read(Rows.documents, part)

    def as_given(self, rows: np.ndarray) -> Iterator[tuple[Version, Document]]:
        """Each document as its source gave it, after its version, whose row is its shard's own."""
        for part in chunks(rows):
            versions, documents = self.read(Rows.versions, part), self.read(Rows.as_given, part)
            yield from zip(versions, documents, strict=True)

    def meeting(self, condition: Condition, rows: np.ndarray) -> np.ndarray:
        """Whether each of the documents meets the condition."""
        return np.isin(rows, self.reader.meeting(condition, rows.tolist()))


@dataclass(frozen=True)
class WholeWrite:
    """A write under the index's lock. It is atomic in each shard, and so in a plain index."""

    before: WholeSnapshot
    root: "WriteTransaction"
    shard_edits: dict[int, Callable[["WriteTransaction"], None]] = field(default_factory=dict)
    """By shard, what to do when the block ends. On Dask, each is pickled and may run twice."""


class WholeIndex(Protocol):
    """What tasks need of an index. `gistdex.backend` provides it."""

    root: Store
    """Holds the settings and the model. Above shards, it holds no documents."""

    def read(self) -> AbstractContextManager[WholeSnapshot]: ...

    def write(self) -> AbstractContextManager[WholeWrite]: ...
