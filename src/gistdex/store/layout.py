"""Where a sharded index keeps its shards, and which of them holds a document.

The index's own folder is a store with the settings and the model, and no documents. Each folder
under ``shards/`` is an ordinary index.
"""

import os
import sqlite3
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from gistdex._util.deadline import checkpoint, seconds_left
from gistdex._util.progress import Progress, silent
from gistdex.document import storable_id
from gistdex.errors import StorageError, UsageError
from gistdex.store.reader import Reader
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store, exists

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_TURNS, _TURN_WAIT_SECONDS = 256, 10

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
        """The shard of an id. Stored indexes depend on it, so it can never change."""
        import hashlib  # It loads OpenSSL, which a search does not need.

        digest = hashlib.blake2b(storable_id(document_id).encode(), digest_size=8).digest()
        return int.from_bytes(digest, "little") % self.count

    def holder(self, number: int) -> Callable[[str], bool]:
        """A test of whether an id belongs in this shard."""
        return lambda id: self.number_of(id) == number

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
    if not (sharding := store.settings().sharding):
        with store.write() as batch:
            if not (batch.settings.sharding or batch.state.last_row):
                layout = Layout(store.folder, count, os.urandom(8).hex())
                for number in layout.numbers:
                    Store.create(layout.folder(number)).close()
                batch.update_settings(sharding={"count": count, "identity": layout.identity})
            sharding = batch.settings.sharding
    if (present := sharding["count"] if sharding else "no") != count:
        raise UsageError(
            f"{store.folder} has {present} shards, not {count}: to "
            "change that, export the documents and index them into a new folder"
        )


class Turns:
    """Lets only so many searches run at a time that they use a quarter of the open files allowed.

    Each holds a connection to every shard, which has two files open. A search that has waited for
    long goes ahead, so that one which is made from within another cannot hang.
    """

    def __init__(self, shards: int) -> None:
        allowed = 8_192 if sys.platform == "win32" else os.sysconf("SC_OPEN_MAX")
        self._free: SimpleQueue[None] = SimpleQueue()
        for _ in range(min(max(allowed // 4 // (2 * shards), 2), _MOST_TURNS)):
            self._free.put(None)

    def take(self, held: list[Any]) -> None:
        """The turn ends with the other things in `held`."""
        try:
            self._free.get(timeout=max(min(seconds_left() or inf, _TURN_WAIT_SECONDS), 0))
        except Empty:
            checkpoint()
        else:
            held.append(self)

    def __exit__(self, *_: object) -> None:
        self._free.put(None)


class OpenShards:
    """Stores that stay open from one task to the next.

    Without a cluster it also runs the tasks, one at a time, by the same calls as a `DaskExecutor`.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._stores: dict[int, Store] = {}
        self._lock = threading.Lock()
        self._all: list[Store] = []
        self.turns = Turns(layout.count)

    def __getitem__(self, number: int) -> Store:
        with self._lock:
            if number not in self._stores:
                self._stores[number] = self._layout.open(number)
            return self._stores[number]

    @property
    def is_replaced(self) -> bool:
        return any(store.is_replaced for store in list(self._stores.values())[:1])

    def all(self) -> list[Store]:
        if not self._all:
            self._all = [self[number] for number in self._layout.numbers]
        return self._all

    @contextmanager
    def read(self) -> Iterator[list[Snapshot]]:
        with ExitStack() as stack:
            yield [stack.enter_context(store.read()) for store in self.all()]

    @contextmanager
    def read_lazily(self) -> Iterator[Sequence[Snapshot]]:
        """Snapshots that are taken when they are first used. The caller must keep writers out."""
        with ExitStack() as stack:
            yield _LazySnapshots(
                self._layout.count, cache(lambda n: stack.enter_context(self[n].read()))
            )

    def run(
        self, tasks: Sequence[Callable[[], Result]], stage: str = "", progress: Progress = silent
    ) -> list[Result]:
        results: list[Result] = []
        for task in tasks:
            progress(stage, len(results), len(tasks))
            results.append(task())
        return results

    def on_shards(
        self,
        tasks: Mapping[int, Callable[[Store], Result]],
        stage: str = "",
        progress: Progress = silent,
    ) -> list[Result]:
        """Each task is given the open store of the shard with its number."""
        return self.run([partial(task, self[n]) for n, task in tasks.items()], stage, progress)

    def close(self) -> None:
        with self._lock:
            for store in self._stores.values():
                store.close()


class _LazySnapshots(Sequence[Snapshot]):
    def __init__(self, count: int, open: Callable[[int], Snapshot]) -> None:
        self._numbers, self._open = range(count), open

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: Any) -> Any:
        return self._open(self._numbers[number])


def shared_model(root: Snapshot) -> int | None:
    """The generation of the root's model, once every shard has it."""
    is_spread = root.settings.spread_model == root.state.model or not root.settings.sharding
    return root.state.model if root.learned and is_spread else None


def has_model(shard: Snapshot, generation: int) -> bool:
    """Whether a shard's codes come from the root's model of this generation."""
    return bool(shard.learned) and shard.settings.root_model == generation


def require_model(shard: Snapshot, generation: int) -> None:
    if not has_model(shard, generation):
        raise StorageError(
            f"the shard {shard.folder} has another model than its index: try again, "
            "and if no learn was running, run gistdex check --repair"
        )


def reader_over(root: Snapshot, shards: Sequence[Snapshot]) -> Reader:
    """A reader of the shards. Until they all have the root's model, it uses keywords alone."""
    if not (generation := shared_model(root)):
        return Reader.of(root, shards, None)
    for shard in shards:
        if shard is not root:
            require_model(shard, generation)
    return Reader.of(root, shards, root.learned)


# SQLite's two journals.
#
# The write-ahead log lets readers go on during a write, but it is indexed in shared memory, so all
# of them must be on one machine. The rollback journal needs only file locks.


def suits_many_machines(store: Store) -> bool:
    with store.connection() as connection:
        return connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal"


def prepare_for_many_machines(store: Store) -> None:
    """No other connection may have the file open."""
    with store.sole_connection() as connection:
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            raise StorageError(
                f"{store.folder} cannot be prepared for workers on other machines ({error}): "
                "stop whatever has it open, such as a server or a worker, and try again"
            ) from error
