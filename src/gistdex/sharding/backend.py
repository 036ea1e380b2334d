"""An index in shards. A write holds one lock over them all, and is atomic in each."""

import hashlib
import shutil
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gistdex.document import Document
from gistdex.errors import UsageError, import_extra
from gistdex.ingest.departures import finish_pending
from gistdex.ingest.derived import editing
from gistdex.local import LocalBackend
from gistdex.progress import Progress, notices, silent
from gistdex.retrieval.reader import IndexReader
from gistdex.sharding.executor import Executor, InProcessExecutor, OpenShards, ask_in_process
from gistdex.sharding.fence import fenced
from gistdex.sharding.layout import UNFINISHED_ANALYSIS, Layout
from gistdex.sharding.search.coordinator import MultiShardReader
from gistdex.sharding.search.shard_reader import Ask, require_model
from gistdex.store.locks import write_lock
from gistdex.store.permissions import storage_errors
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import LOCK_WAIT_SECONDS, Store
from gistdex.store.transaction import WriteTransaction
from gistdex.whole_index import WholeSnapshot, WholeWrite

if TYPE_CHECKING:
    from gistdex.formats.options import Sources
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.sync import MakePlan
    from gistdex.store.integrity.rebuild import Compaction


class ShardedBackend:
    def __init__(self, root: Store, layout: Layout, scheduler: str | None) -> None:
        self.root = root
        self._layout = layout
        self._shards = OpenShards(layout)
        self._executor: Executor = InProcessExecutor(self._shards)
        if scheduler:
            try:
                import_extra("distributed", "cluster", "--scheduler")
                from gistdex.sharding.dask.client import DaskExecutor

                self._executor = DaskExecutor(root, layout, scheduler)
            except BaseException:
                root.close()
                raise
        # A backend whose folder has been replaced is dropped, and not closed.
        self._close_executor = weakref.finalize(self, self._executor.close)
        self._close_executor.atexit = False

    @property
    def store(self) -> Store:
        raise UsageError(
            f"this does not work on a sharded index, and {self.root.folder} has "
            f"{self._layout.count} shards: export the documents, and index them without --shards"
        )

    @contextmanager
    def reader(self) -> Iterator[IndexReader]:
        with self.root.read() as root:
            model = _shared_model(root)
        if root.settings.pending_analysis:
            notices.warning(UNFINISHED_ANALYSIS)
        with self._executor.asking(model) as ask:
            yield self._reader_over(root, ask)

    @contextmanager
    def read(self) -> Iterator[WholeSnapshot]:
        with self.root.read() as root, self._read_shards(root) as whole:
            yield whole

    @contextmanager
    def write(self) -> Iterator[WholeWrite]:
        with self._writing(silent):
            with self.root.write() as batch, self._read_shards(batch.before) as before:
                yield (write := WholeWrite(before, batch))
            edits = write.shard_edits.items()
            self._executor.on_shards({n: partial(_in_transaction, edit) for n, edit in edits})

    @contextmanager
    def snapshots(self) -> Iterator[list[Snapshot]]:
        with self.root.read() as root, self._shards.read() as shards:
            for shard in shards if root.learned else ():
                require_model(shard, root.state.model)
            yield shards

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        from gistdex.ingest.shards import load_shards
        from gistdex.sharding.analysis_sync import change_everywhere

        with self._writing(progress):
            # Most plans need only the root, and so a cluster's client opens no shard.
            with self.root.read() as root, self._shards.read_lazily() as shards:
                plan = make_plan(self._whole(root, shards))
            change_analysis = partial(change_everywhere, *self._parts, progress=silent)
            return load_shards(*self._parts, plan, change_analysis, told, progress)

    def learning_is_due(self) -> bool:
        from gistdex.ingest.learn import is_due

        with self.reader() as shard:
            return is_due(self.root, shard.statistics(()).documents)

    def learn(self, recipe: "Recipe", sources: "Sources", progress: Progress) -> bool:
        from gistdex.ingest.sources import is_pipe
        from gistdex.sharding.model_sync import learn_at_root

        self.root.require_writable()
        if not any(map(is_pipe, sources)):
            paths = [Path(source).absolute() for source in sources]
            steps = self._executor.within_reach(progress)
            task = partial(learn_at_root, self._layout, recipe, paths, steps)
            (learned,) = self._executor.run([task], "Learning", progress)
        else:
            learned = learn_at_root(self._layout, recipe, sources, progress)
        with self._writing(progress):
            return learned

    def get(self, id: str) -> Document:
        return self._executor.on_shards({self._layout.number_of(id): _local_call("get", id)})[0]

    def export(self) -> Iterator[Document]:
        """A shard at a time. All are opened first, so that a missing one stops it at once."""
        for store in self._shards.all():
            yield from LocalBackend(store).export()

    def sample(self, size: int) -> list[Document]:
        drawing = self._layout.each(_local_call("sample", -(-size // self._layout.count)))
        return [document for own in self._executor.on_shards(drawing) for document in own]

    def info(self) -> dict[str, Any]:
        facts = LocalBackend(self.root).info()
        facts["shards"] = self._layout.count
        for part in self._executor.on_shards(self._layout.each(_local_call("info"))):
            facts["documents"] += part["documents"]
            facts["passages"] += part["passages"]
            facts["bytes"] = {name: n + part["bytes"][name] for name, n in facts["bytes"].items()}
        return facts

    def check(self, repair: bool, progress: Progress) -> list[str]:
        from gistdex.sharding.repair import problems, repair_all

        if repair:
            with self._locked():
                repair_all(*self._parts, progress)
        return problems(*self._parts, progress)

    def compact(self, compaction: "Compaction", progress: Progress) -> None:
        from gistdex.store.integrity.rebuild import compact

        with self._writing(progress):
            shutil.rmtree(self._layout.shards_folder / "spools", ignore_errors=True)
            compacting = self._layout.each(_local_call("compact", compaction, silent))
            self._executor.on_shards(compacting, "Compacting", progress)
            # A rebuild renews the root's model, which every shard must then take again.
            compact(self.root, compaction._replace(rebuilds=bool(compaction.lost_terms)), silent)

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        from gistdex.sharding.analysis_sync import change_everywhere

        with self._writing(progress):
            change_everywhere(*self._parts, changes, progress)

    def backup(self, target: Path, finish: Callable[[Path], None], progress: Progress) -> None:
        from gistdex.sharding.backup import back_up_shards

        back_up_shards(self.root, self._layout, self._shards, target, finish, progress)

    def version(self) -> str:
        versions = " ".join(store.version() for store in (self.root, *self._shards.all()))
        return hashlib.sha256(versions.encode()).hexdigest()[:24]

    def close(self) -> None:
        self._close_executor()
        self._shards.close()
        self.root.close()

    @property
    def _parts(self) -> tuple[Store, Layout, Executor]:
        return self.root, self._layout, self._executor

    @contextmanager
    def _read_shards(self, root: Snapshot) -> Iterator[WholeSnapshot]:
        with self._shards.read() as shards:
            yield self._whole(root, shards)

    def _whole(self, root: Snapshot, shards: Sequence[Snapshot]) -> WholeSnapshot:
        ask = ask_in_process(shards, _shared_model(root), self._shards)
        return WholeSnapshot(root, shards, self._reader_over(root, ask), self._layout.number_of)

    def _reader_over(self, root: Snapshot, ask: Ask) -> IndexReader:
        learned = root.learned if _shared_model(root) else None
        return MultiShardReader(self._layout, ask, root.analyzer, learned, root.settings)

    @contextmanager
    def _writing(self, progress: Progress) -> Iterator[None]:
        """Hold the lock, with every shard on the root's analysis and model."""
        from gistdex.sharding.analysis_sync import finish_change
        from gistdex.sharding.model_sync import spread_model

        with self._locked():
            finish_change(*self._parts, progress)
            finish_pending(*self._parts)
            spread_model(*self._parts, progress)
            yield
            spread_model(*self._parts, progress)  # One may have been learned meanwhile.

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.root.require_writable()
        with ExitStack() as stack:
            with storage_errors(self.root.folder):
                stack.enter_context(write_lock(self._layout.shards_folder, LOCK_WAIT_SECONDS))
                stack.enter_context(fenced(self._layout.shards_folder))
            self.root.require_writable()
            yield
            self.root.require_writable()


def _shared_model(root: Snapshot) -> int | None:
    """The generation of the root's model, once every shard has it."""
    shared = root.learned and root.settings.spread_model == root.state.model
    return root.state.model if shared else None


def _in_transaction(edit: Callable[[WriteTransaction], None], store: Store) -> None:
    with editing(store) as batch:
        edit(batch)


def _local_call(method: str, *arguments: Any) -> Callable[[Store], Any]:
    """A task that calls this method of `LocalBackend` on a shard, which is a plain index."""
    return partial(_on_local, methodcaller(method, *arguments))


def _on_local(call: Callable[[LocalBackend], Any], store: Store) -> Any:
    return call(LocalBackend(store))
