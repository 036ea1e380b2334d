"""Where a sharded index keeps its shards, and which of them holds a document.

The index's own folder is a store with the settings and the model, and no documents. Each folder
under ``shards/`` is an ordinary index.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from gistdex.document import storable_id
from gistdex.errors import StorageError, UsageError
from gistdex.store.store import Store, exists

Task = TypeVar("Task")

UNFINISHED_ANALYSIS = (
    "a change of analysis has not reached every shard, so hits may be missing: wait for it, or "
    "run gistdex reanalyse"
)


@dataclass(frozen=True)
class Layout:
    """All that a worker needs to find the shards."""

    root: Path
    count: int
    identity: str
    """Tells this index from an earlier one at the same path, which a worker may still hold."""
    read_only: bool = False

    @classmethod
    def of(cls, store: Store) -> Self | None:
        """None for a plain index."""
        stored = store.settings().sharding
        return cls(store.folder, **stored, read_only=store.read_only) if stored else None

    @property
    def numbers(self) -> range:
        return range(self.count)

    @property
    def shards_folder(self) -> Path:
        return self.root / "shards"

    def each(self, task: Task) -> dict[int, Task]:
        return dict.fromkeys(self.numbers, task)

    def folder(self, number: int) -> Path:
        return self.shards_folder / f"{number:04}"

    def number_of(self, document_id: str) -> int:
        """The same on every machine and in every version: stored indexes depend on it."""
        digest = hashlib.blake2b(storable_id(document_id).encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little") % self.count

    def open(self, number: int) -> Store:
        if not exists(self.folder(number)):
            raise StorageError(
                f"the shard {self.folder(number)} is missing: restore it from a backup, or "
                "check that every worker sees the index at this path"
            )
        store = Store(self.folder(number), read_only=self.read_only)
        store.preload()
        return store


def divide(store: Store, count: int) -> None:
    """Give an empty index `count` shards, unless it has them."""
    layout = Layout.of(store)
    if layout is None:
        with store.write() as batch:
            if (layout := Layout.of(store)) is None and not batch.totals.last_row:
                layout = Layout(store.folder, count, os.urandom(8).hex())
                for number in layout.numbers:
                    Store.create(layout.folder(number)).close()
                batch.update_settings(sharding={"count": count, "identity": layout.identity})
    if layout is None or layout.count != count:
        raise UsageError(
            f"{store.folder} has {layout.count if layout else 'no'} shards, not {count}: to "
            "change that, export the documents and index them into a new folder"
        )
