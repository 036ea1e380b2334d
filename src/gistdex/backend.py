"""What `Index` asks of the storage under it, and the choice between one store and shards."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.options import Sources
from gistdex.limits import MOST_SHARDS
from gistdex.local import LocalBackend
from gistdex.openmp import make_forks_safe
from gistdex.progress import Progress
from gistdex.retrieval.reader import IndexReader
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store, exists
from gistdex.whole_index import WholeIndex

if TYPE_CHECKING:
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.sync import MakePlan
    from gistdex.store.integrity.rebuild import Compaction


class Backend(WholeIndex, Protocol):
    @property
    def store(self) -> Store:
        """The one store that holds every document. A sharded index has none, and says so."""

    def reader(self) -> AbstractContextManager[IndexReader]:
        """The whole collection, to search."""

    def snapshots(self) -> AbstractContextManager[list[Snapshot]]:
        """The whole collection, to read in this process. All have the same model."""

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        """Make the plan of a run and carry it out, under one lock."""

    def learning_is_due(self) -> bool: ...

    def learn(self, recipe: "Recipe", sources: Sources, progress: Progress) -> bool: ...

    def get(self, id: str) -> Document: ...

    def export(self) -> Iterator[Document]: ...

    def sample(self, size: int) -> list[Document]:
        """About so many documents, drawn at random with a fixed seed."""

    def info(self) -> dict[str, Any]: ...

    def check(self, repair: bool, progress: Progress) -> list[str]: ...

    def compact(self, compaction: "Compaction", progress: Progress) -> None: ...

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        """`changes` are to the settings, from `gistdex.ingest.reanalyse`."""

    def backup(self, target: Path, finish: Callable[[Path], None], progress: Progress) -> None:
        """`finish` is given the folder of the copy, before that becomes the index at `target`."""

    def version(self) -> str: ...

    def close(self) -> None: ...


def create_backend(folder: Path, shards: int | None, scheduler: str | None) -> Backend:
    """Makes the index if it is not there. One that has had documents keeps its shards."""
    if shards is not None and not 1 <= shards <= MOST_SHARDS:
        raise UsageError(f"the number of shards is from 1 to {MOST_SHARDS:,}, not {shards}")
    if scheduler and shards is None and not exists(folder):
        raise UsageError("--scheduler shares out shards, and a new index has none: add --shards N")
    with closing(Store(folder) if exists(folder) else Store.create(folder)) as store:
        if shards is not None:
            from gistdex.sharding.layout import divide

            divide(store, shards)
    return open_backend(folder, False, scheduler)


def open_backend(folder: Path, read_only: bool, scheduler: str | None) -> Backend:
    make_forks_safe()
    store = Store(folder, read_only=read_only)
    store.preload()
    if sharding := store.settings().sharding:
        from gistdex.sharding.backend import ShardedBackend
        from gistdex.sharding.layout import Layout

        return ShardedBackend(
            store, Layout(store.folder, **sharding, read_only=read_only), scheduler
        )
    if scheduler:
        store.close()
        raise UsageError(
            f"{folder} has no shards for --scheduler to share out: leave it out, or export the "
            "documents and index them into a new folder with --shards N"
        )
    return LocalBackend(store)
