"""The storage under an `Index`: one store, or a root and its shards.

Methods import their own modules, so that a search starts quickly.
"""

import shutil
import weakref
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gistdex._util.processes import make_forks_safe
from gistdex._util.progress import Progress, notices, silent
from gistdex.document import Document
from gistdex.errors import StorageError, UsageError, import_extra
from gistdex.limits import MOST_SHARDS
from gistdex.store.layout import UNFINISHED_ANALYSIS, Layout, OpenShards, divide, reader_over
from gistdex.store.locks import fenced, no_writers, write_lock
from gistdex.store.permissions import storage_errors
from gistdex.store.reader import Reader
from gistdex.store.store import LOCK_WAIT_SECONDS, Store, exists

if TYPE_CHECKING:
    from gistdex.cluster.client import DaskExecutor
    from gistdex.formats.options import Sources
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.spreading import Spreader
    from gistdex.ingest.sync import MakePlan
    from gistdex.store.rebuild import Compaction
    from gistdex.store.whole import WholeSnapshot, WholeWrite


def create_backend(folder: Path, shards: int | None, scheduler: str | None) -> "Backend":
    """Open an index, first making it if need be. One that has had documents keeps its shards."""
    if shards is not None and not 1 <= shards <= MOST_SHARDS:
        raise UsageError(f"the number of shards is from 1 to {MOST_SHARDS:,}, not {shards}")
    if scheduler and shards is None and not exists(folder):
        raise UsageError("--scheduler shares out shards, and a new index has none: add --shards N")
    with closing(Store(folder) if exists(folder) else Store.create(folder)) as store:
        if shards is not None:
            divide(store, shards)
    return open_backend(folder, False, scheduler)


def open_backend(folder: Path, read_only: bool = False, scheduler: str | None = None) -> "Backend":
    make_forks_safe()
    root = Store(folder, read_only=read_only)
    try:
        root.preload()
        if sharding := root.settings().sharding:
            layout = Layout(root.folder, **sharding, read_only=read_only)
            return ShardedBackend(root, layout, scheduler)
        if scheduler:
            raise UsageError(
                f"{root.path} has no shards for --scheduler to share out: leave it out, or "
                "export the documents and index them into a new folder with --shards N"
            )
        return Backend(root)
    except BaseException:
        root.close()
        raise


class Backend:
    """A plain index, whose one store holds everything."""

    scheduler: str | None = None

    def __init__(self, root: Store) -> None:
        self.root = root

    def close(self) -> None:
        self.root.close()

    @property
    def store(self) -> Store:
        """The store with every document, for the tasks that cannot work on shards."""
        return self.root

    def open_reader(self, held: list[Any]) -> Reader:
        """A reader, which is valid until all that this puts in `held` has been exited."""
        held.append(reading := self.root.read())
        root = reading.__enter__()
        return Reader.of(root, [root], root.learned)

    @contextmanager
    def read(self) -> Iterator["WholeSnapshot"]:
        """The whole collection, in this process."""
        from gistdex.store.whole import WholeSnapshot

        with self.root.read() as root:
            yield WholeSnapshot.of_plain(root)

    @contextmanager
    def write(self) -> Iterator["WholeWrite"]:
        """A change to annotations or settings, which is committed when the block ends."""
        from gistdex.store.whole import WholeSnapshot, WholeWrite

        with self.root.write() as batch:
            yield (write := WholeWrite(WholeSnapshot.of_plain(batch.before), batch))
            for edit in write.shard_edits.values():
                edit(batch)

    def export(self) -> Iterator[Document]:
        from gistdex._util.arrays import chunks

        for store in self._stores():
            with store.read() as snapshot:
                for rows in chunks(snapshot.rows.live(), 500):
                    yield from snapshot.rows.documents(rows)

    def info(self) -> dict[str, Any]:
        from gistdex.store.summary import describe

        return describe(self.root)

    def version(self) -> str:
        return self.root.version()

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        """Make the plan of a sync and carry it out, under one lock."""
        from gistdex.ingest.sync import load_store

        return load_store(self.root, make_plan, told, progress)

    def learn(self, recipe: "Recipe", sources: "Sources", progress: Progress) -> bool:
        from gistdex.ingest.learn import learn

        self.root.require_writable()
        return learn(self.root, recipe, sources, progress)

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        """Apply changes to the settings, from `gistdex.ingest.reanalyse`, to every document."""
        from gistdex.ingest.reanalyse import change_analysis

        change_analysis(self.root, changes, progress)

    def check(self, repair: bool, progress: Progress) -> list[str]:
        from gistdex.ingest.learn import Recipe
        from gistdex.store.check import problems
        from gistdex.store.rebuild import rebuild

        if repair and rebuild(self.root, progress, salvages=True):  # The model was lost.
            self.learn(Recipe.stored(self.root), (), progress)
        return problems(self.root, progress)

    def compact(self, compaction: "Compaction", progress: Progress) -> None:
        from gistdex.store.rebuild import compact

        compact(self.root, compaction, progress)

    def backup(self, target: Path, progress: Progress) -> None:
        """Copy the stores as of one moment, and erase from the copy what has been deleted."""
        from gistdex.store.backup import copy_store, new_index_folder
        from gistdex.tasks.upkeep import forget_deleted

        with new_index_folder(target, self.root.folder) as draft:
            with ExitStack() as held:
                with self._between_writes():
                    stores = dict.fromkeys([self.root, *self._stores()])
                    snapshots = [held.enter_context(store.read()) for store in stores]
                for one in snapshots:
                    copy_store(one, draft / one.folder.relative_to(self.root.folder), progress)
            if self.root.is_replaced:
                raise StorageError(f"{self.root.path} was replaced during its backup: try again")
            with closing(open_backend(draft)) as copy:
                copy.compact(forget_deleted(copy)._replace(salvages=True), progress)

    def _stores(self) -> list[Store]:
        """The stores that hold documents."""
        return [self.root]

    def _between_writes(self) -> AbstractContextManager[object]:
        """A block in which snapshots of the stores agree with one another."""
        return nullcontext()


class ShardedBackend(Backend):
    """An index whose root holds the settings and the model, and whose shards hold the documents.

    A write holds one lock over all the shards, and is atomic in each.
    """

    def __init__(self, root: Store, layout: Layout, scheduler: str | None) -> None:
        super().__init__(root)
        self.scheduler, self._layout, self._shards = scheduler, layout, OpenShards(layout)
        self._cluster: DaskExecutor | None = None
        if scheduler:
            import_extra("distributed", "cluster", "--scheduler")
            from gistdex.cluster import client

            self._cluster = client.DaskExecutor(root, layout, scheduler)
            # A backend whose folder has been replaced is dropped, and not closed.
            weakref.finalize(self, self._cluster.close).atexit = False
        self._executor = self._cluster or self._shards

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
        self._shards.close()
        super().close()

    @property
    def store(self) -> Store:
        raise UsageError(
            f"this does not work on a sharded index, and {self.root.folder} has "
            f"{self._layout.count} shards: export the documents, and index them without --shards"
        )

    def open_reader(self, held: list[Any]) -> Reader:
        held.append(reading := self.root.read())
        root = reading.__enter__()
        if root.settings.pending_analysis:
            notices.warning(UNFINISHED_ANALYSIS)
        if self._cluster:
            held.pop().__exit__(None, None, None)  # Without a log, a reader keeps writers waiting.
            return self._cluster.reader(root)
        self._shards.turns.take(held)
        shards = []
        for store in self._shards.all():
            held.append(reading := store.read())
            shards.append(reading.__enter__())
        return reader_over(root, shards)

    @contextmanager
    def read(self) -> Iterator["WholeSnapshot"]:
        from gistdex.store.whole import WholeSnapshot

        with self.root.read() as root, self._shards.read() as shards:
            yield WholeSnapshot(root, shards, self._layout.number_of)

    @contextmanager
    def write(self) -> Iterator["WholeWrite"]:
        from gistdex.ingest.spreading import in_transaction
        from gistdex.store.whole import WholeSnapshot, WholeWrite

        with self._writing(silent):
            with self.root.write() as batch, self._shards.read() as shards:
                before = WholeSnapshot(batch.before, shards, self._layout.number_of)
                yield (write := WholeWrite(before, batch))
            edits = write.shard_edits.items()
            self._executor.on_shards({n: partial(in_transaction, edit) for n, edit in edits})

    def info(self) -> dict[str, Any]:
        from gistdex.store.summary import describe

        facts = describe(self.root)
        facts["shards"] = self._layout.count
        for part in self._executor.on_shards(self._layout.each(describe)):
            facts["documents"] += part["documents"]
            facts["passages"] += part["passages"]
            facts["types"] = part["types"] | facts["types"]
            facts["bytes"] = {key: n + part["bytes"][key] for key, n in facts["bytes"].items()}
        return facts

    def version(self) -> str:
        import hashlib

        versions = " ".join(store.version() for store in (self.root, *self._stores()))
        return hashlib.sha256(versions.encode()).hexdigest()[:24]

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        from gistdex.ingest.shards import load_shards
        from gistdex.store.whole import WholeSnapshot

        with self._writing(progress) as spreader:
            # Most plans need only the root, and so a cluster's client opens no shard.
            with self.root.read() as root, self._shards.read_lazily() as shards:
                plan = make_plan(WholeSnapshot(root, shards, self._layout.number_of))
            return load_shards(spreader, plan, told)

    def learn(self, recipe: "Recipe", sources: "Sources", progress: Progress) -> bool:
        from gistdex.ingest.learn import embed_ahead
        from gistdex.ingest.sources import is_pipe
        from gistdex.ingest.spreading import learn_at_root

        self.root.require_writable()
        if self._cluster:  # The one worker that learns would otherwise embed for all.
            embedding = self._layout.each(partial(embed_ahead, recipe, silent))
            self._cluster.on_shards(embedding, "Embedding", progress)
        if self._cluster and not any(map(is_pipe, sources)):
            paths = [Path(source).absolute() for source in sources]
            task = partial(learn_at_root, self._layout, recipe, paths, silent)
            (learned,) = self._cluster.run([task], "Learning", progress)
        else:
            learned = learn_at_root(self._layout, recipe, sources, progress)
        with self._writing(progress):  # Taking the lock gives the new model to the shards.
            return learned

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        with self._writing(progress) as spreader:
            spreader.change_analysis(changes)

    def check(self, repair: bool, progress: Progress) -> list[str]:
        if repair:
            with self._locked():
                self._spreader(progress).repair()
        return self._spreader(progress).problems()

    def compact(self, compaction: "Compaction", progress: Progress) -> None:
        from gistdex.store.rebuild import compact

        with self._writing(progress):
            shutil.rmtree(self._layout.shards_folder / "spools", ignore_errors=True)
            compacting = self._layout.each(partial(compact, compaction=compaction, progress=silent))
            self._executor.on_shards(compacting, "Compacting", progress)
            # A rebuild renews the root's model, which every shard must then take again.
            compact(self.root, compaction._replace(rebuilds=bool(compaction.lost_terms)), silent)

    def _stores(self) -> list[Store]:
        """All are opened first, so that a missing one stops an export before it starts."""
        return self._shards.all()

    def _between_writes(self) -> AbstractContextManager[object]:
        return no_writers(self._layout.shards_folder, float("inf"))

    def _spreader(self, progress: Progress) -> "Spreader":
        from gistdex.ingest.spreading import Spreader

        return Spreader(self.root, self._layout, self._executor, progress)

    @contextmanager
    def _writing(self, progress: Progress) -> Iterator["Spreader"]:
        """Hold the lock, after finishing whatever an interrupted write has left undone."""
        with self._locked():
            (spreader := self._spreader(progress)).catch_up()
            yield spreader
            spreader.spread_model()  # One may have been learned meanwhile.

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold the lock. The folder may be replaced meanwhile, which `require_writable` notices."""
        self.root.require_writable()
        with ExitStack() as stack:
            with storage_errors(self.root.folder):
                stack.enter_context(write_lock(self._layout.shards_folder, LOCK_WAIT_SECONDS))
                stack.enter_context(fenced(self._layout.shards_folder))
            self.root.require_writable()
            yield
            self.root.require_writable()
