"""The storage under an `Index`: one store, or a root and its shards, at a path that is followed.

A write to shards holds one lock over them all, and is atomic in each. Methods import their own
modules, so that a search starts quickly.
"""

import shutil
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gistdex._util.processes import make_forks_safe
from gistdex._util.progress import Progress, notices, silent
from gistdex.document import Document
from gistdex.errors import GistdexError, ReplacedError, StorageError, UsageError, import_extra
from gistdex.limits import MOST_SHARDS
from gistdex.store.layout import UNFINISHED_ANALYSIS, Layout, OpenShards, divide, reader_over
from gistdex.store.locks import no_writers, write_lock
from gistdex.store.permissions import storage_errors
from gistdex.store.reader import Reader
from gistdex.store.store import LOCK_WAIT_SECONDS, Store, exists

if TYPE_CHECKING:
    from gistdex.cluster.client import DaskExecutor
    from gistdex.formats.options import Sources
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.executor import Executor
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.spreading import Spreader
    from gistdex.ingest.sync import MakePlan
    from gistdex.store.rebuild import Compaction
    from gistdex.store.transaction import WriteTransaction
    from gistdex.store.whole import WholeSnapshot, WholeWrite

_SWAP_SECONDS, _RETRY_SECONDS = 1.0, 0.01


class Backend:
    def __init__(self, folder: Path, read_only: bool = False, scheduler: str | None = None) -> None:
        make_forks_safe()
        self.root = root = Store(folder, read_only=read_only)
        """Holds the settings and the model. Above shards, it holds no documents."""
        self.scheduler = scheduler
        self._cluster: DaskExecutor | None = None
        try:
            root.preload()
            sharding = root.settings().sharding
            self._layout = sharding and Layout(root.folder, **sharding, read_only=read_only)
            self._shards = OpenShards(self._layout) if self._layout else None
            if scheduler:
                self._cluster = self._connect(scheduler)
        except BaseException:
            root.close()
            raise
        # A backend whose folder has been replaced is dropped, and not closed.
        self._disconnect = weakref.finalize(self, self._cluster.close if self._cluster else int)
        self._disconnect.atexit = False

    @classmethod
    def create(cls, folder: Path, shards: int | None, scheduler: str | None) -> "Backend":
        """Makes the index if it is not there. One that has had documents keeps its shards."""
        if shards is not None and not 1 <= shards <= MOST_SHARDS:
            raise UsageError(f"the number of shards is from 1 to {MOST_SHARDS:,}, not {shards}")
        if scheduler and shards is None and not exists(folder):
            raise UsageError(
                "--scheduler shares out shards, and a new index has none: add --shards N"
            )
        with closing(Store(folder) if exists(folder) else Store.create(folder)) as store:
            if shards is not None:
                divide(store, shards)
        return cls(folder, False, scheduler)

    def close(self) -> None:
        self._disconnect()
        if self._shards:
            self._shards.close()
        self.root.close()

    @property
    def store(self) -> Store:
        """The one store that holds every document. A sharded index has none, and says so."""
        if self._layout:
            raise UsageError(
                f"this does not work on a sharded index, and {self.root.folder} has "
                f"{self._layout.count} shards: export the documents, and index them without "
                "--shards"
            )
        return self.root

    # Reading

    def open_reader(self, held: list[Any]) -> Reader:
        """A reader, which is valid until all that this puts in `held` has been exited."""
        held.append(reading := self.root.read())
        root = reading.__enter__()
        if not self._shards:
            return Reader.of(root, [root], root.learned)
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
        """The whole collection, in this process."""
        with self.root.read() as root, self._whole(root) as whole:
            yield whole

    def export(self) -> Iterator[Document]:
        """A shard at a time. All are opened first, so that a missing one stops it at once."""
        from gistdex._util.arrays import chunks

        for store in self._stores():
            with store.read() as snapshot:
                for rows in chunks(snapshot.rows.live(), 500):
                    yield from snapshot.rows.documents(rows)

    def info(self) -> dict[str, Any]:
        from gistdex.store.summary import describe

        facts = describe(self.root)
        if self._layout:
            facts["shards"] = self._layout.count
            for part in self._executor.on_shards(self._layout.each(describe)):
                facts["documents"] += part["documents"]
                facts["passages"] += part["passages"]
                facts["types"] = part["types"] | facts["types"]
                facts["bytes"] = {key: n + part["bytes"][key] for key, n in facts["bytes"].items()}
        return facts

    def version(self) -> str:
        if not self._layout:
            return self.root.version()
        import hashlib

        versions = " ".join(store.version() for store in (self.root, *self._stores()))
        return hashlib.sha256(versions.encode()).hexdigest()[:24]

    # Writing

    @contextmanager
    def write(self) -> Iterator["WholeWrite"]:
        from gistdex.store.whole import WholeWrite

        with self._writing(silent):
            with self.root.write() as batch, self._whole(batch.before) as before:
                yield (write := WholeWrite(before, batch))
                for edit in () if self._layout else write.shard_edits.values():
                    edit(batch)
            if self._layout:
                edits = write.shard_edits.items()
                self._executor.on_shards({n: partial(_in_transaction, edit) for n, edit in edits})

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        """Make the plan of a run and carry it out, under one lock."""
        from gistdex.ingest.sync import load_store
        from gistdex.store.whole import WholeSnapshot

        if not (self._layout and self._shards):
            return load_store(self.root, make_plan, told, progress)
        from gistdex.ingest.shards import load_shards

        with self._writing(progress):
            # Most plans need only the root, and so a cluster's client opens no shard.
            with self.root.read() as root, self._shards.read_lazily() as shards:
                plan = make_plan(WholeSnapshot(root, shards, self._layout.number_of))
            change = self._spreader(silent).change_analysis
            return load_shards(
                self.root, self._layout, self._executor, plan, change, told, progress
            )

    def learn(self, recipe: "Recipe", sources: "Sources", progress: Progress) -> bool:
        from gistdex.ingest.learn import embed_ahead, learn

        self.root.require_writable()
        if not self._layout:
            return learn(self.root, recipe, sources, progress)
        from gistdex.ingest.sources import is_pipe
        from gistdex.ingest.spreading import learn_at_root

        if self._cluster:  # The one worker that learns would otherwise embed for all.
            embedding = self._layout.each(partial(embed_ahead, recipe, silent))
            self._cluster.on_shards(embedding, "Embedding", progress)
        if any(map(is_pipe, sources)):
            learned = learn_at_root(self._layout, recipe, sources, progress)
        else:
            paths, steps = (
                [Path(s).absolute() for s in sources],
                self._executor.within_reach(progress),
            )
            task = partial(learn_at_root, self._layout, recipe, paths, steps)
            (learned,) = self._executor.run([task], "Learning", progress)
        with self._writing(progress):
            return learned

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        """`changes` are to the settings, from `gistdex.ingest.reanalyse`."""
        from gistdex.ingest.reanalyse import change_analysis

        if not self._layout:
            return change_analysis(self.root, changes, progress)
        with self._writing(progress):
            return self._spreader(progress).change_analysis(changes)

    # Upkeep

    def check(self, repair: bool, progress: Progress) -> list[str]:
        from gistdex.ingest.learn import Recipe
        from gistdex.store.check import problems
        from gistdex.store.rebuild import rebuild

        if self._layout:
            if repair:
                with self._locked(self._layout):
                    self._spreader(progress).repair()
            return self._spreader(progress).problems()
        if repair and rebuild(self.root, progress, salvages=True):
            self.learn(Recipe.stored(self.root), (), progress)
        return problems(self.root, progress)

    def compact(self, compaction: "Compaction", progress: Progress) -> None:
        from gistdex.store.rebuild import compact

        if not self._layout:
            return compact(self.root, compaction, progress)
        with self._writing(progress):
            shutil.rmtree(self._layout.shards_folder / "spools", ignore_errors=True)
            compacting = self._layout.each(partial(compact, compaction=compaction, progress=silent))
            self._executor.on_shards(compacting, "Compacting", progress)
            # A rebuild renews the root's model, which every shard must then take again.
            return compact(
                self.root, compaction._replace(rebuilds=bool(compaction.lost_terms)), silent
            )

    def backup(self, target: Path, finish: Callable[["Backend"], None], progress: Progress) -> None:
        """`finish` is given the copy, before that becomes the index at `target`.

        On shards it waits for a write that is under way. Later ones wait only while it begins.
        """
        from gistdex.store.backup import copy_store, new_index_folder

        with new_index_folder(target, self.root.folder) as draft:
            with ExitStack() as held, ExitStack() as quiet:
                if self._layout:
                    quiet.enter_context(no_writers(self._layout.shards_folder, float("inf")))
                stores = dict.fromkeys([self.root, *self._stores()])
                snapshots = [held.enter_context(store.read()) for store in stores]
                quiet.close()
                for one in snapshots:
                    copy_store(one, draft / one.folder.relative_to(self.root.folder), progress)
            if self.root.is_replaced:
                raise StorageError(f"{self.root.path} was replaced during its backup: try again")
            with closing(Backend(draft)) as copy:
                finish(copy)

    # Shards

    def _connect(self, scheduler: str) -> "DaskExecutor":
        if not self._layout:
            raise UsageError(
                f"{self.root.path} has no shards for --scheduler to share out: leave it out, or "
                "export the documents and index them into a new folder with --shards N"
            )
        import_extra("distributed", "cluster", "--scheduler")
        from gistdex.cluster.client import DaskExecutor

        return DaskExecutor(self.root, self._layout, scheduler)

    @cached_property
    def _executor(self) -> "Executor":
        from gistdex.ingest.executor import InProcessExecutor

        assert self._shards
        return self._cluster or InProcessExecutor(self._shards)

    def _spreader(self, progress: Progress) -> "Spreader":
        from gistdex.ingest.spreading import Spreader

        assert self._layout
        return Spreader(self.root, self._layout, self._executor, progress)

    def _stores(self) -> list[Store]:
        return self._shards.all() if self._shards else [self.root]

    @contextmanager
    def _whole(self, root: Any) -> Iterator["WholeSnapshot"]:
        from gistdex.store.whole import WholeSnapshot

        if not (self._layout and self._shards):
            yield WholeSnapshot.of_plain(root)
            return
        with self._shards.read() as shards:
            yield WholeSnapshot(root, shards, self._layout.number_of)

    @contextmanager
    def _writing(self, progress: Progress) -> Iterator[None]:
        """Hold the lock on any shards, with every one on the root's analysis and model."""
        from gistdex.ingest.plan import finish_pending

        if not self._layout:
            yield
            return
        with self._locked(self._layout):
            (spreader := self._spreader(progress)).finish_analysis()
            finish_pending(self.root, self._layout, self._executor)
            spreader.spread_model()
            yield
            spreader.spread_model()  # One may have been learned meanwhile.

    @contextmanager
    def _locked(self, layout: Layout) -> Iterator[None]:
        from gistdex.ingest.executor import fenced

        self.root.require_writable()
        with ExitStack() as stack:
            with storage_errors(self.root.folder):
                stack.enter_context(write_lock(layout.shards_folder, LOCK_WAIT_SECONDS))
                stack.enter_context(fenced(layout.shards_folder))
            self.root.require_writable()
            yield
            self.root.require_writable()


def _in_transaction(edit: Callable[["WriteTransaction"], None], store: Store) -> None:
    with store.write() as batch:
        edit(batch)


class PathFollower:
    """Gives the backend of whichever index is at a path now.

    One that is replaced is not closed: it goes when its last search has finished.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._closed = False
        self._last_warning = ""

    def current(self) -> Backend:
        """While the path holds no index that opens, the last one, which refuses to write."""
        if self._backend.root.is_replaced:
            with self._lock:
                if self._backend.root.is_replaced and not self._closed:
                    self._reopen()
        return self._backend

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._backend.close()

    def _reopen(self) -> None:
        root = self._backend.root
        try:
            backend = Backend(root.path, root.opened_read_only, self._backend.scheduler)
            with Searching(lambda: backend):  # It may be a copy that is still being made.
                self._backend, self._last_warning = backend, ""
        except GistdexError as error:
            if root.path.exists() and str(error) != self._last_warning:
                self._last_warning = str(error)
                notices.warning("answering from the index that was opened earlier: %s", error)


class Searching:
    """``with Searching(follower.current) as reader``. It starts again if the folder is swapped."""

    def __init__(self, current: Callable[[], Backend]) -> None:
        self._current = current
        self._held: list[Any] = []

    def __enter__(self) -> Reader:
        deadline = time.monotonic() + _SWAP_SECONDS
        while True:
            backend = self._current()
            try:
                reader = backend.open_reader(self._held)
                # Shards are opened by name, and could be those of the next index.
                if len(self._held) == 1 or self._current() is backend:
                    return reader
                self.__exit__(None, None, None)
            except BaseException as error:
                self.__exit__(None, None, None)
                is_swap = isinstance(error, ReplacedError) or backend.root.is_replaced
                if not (is_swap and isinstance(error, GistdexError)) or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS)

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        while self._held:
            self._held.pop().__exit__(kind, None if self._held else error, traceback)
