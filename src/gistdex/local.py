"""A plain index: one store. Methods import their own modules, so that a search starts quickly."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gistdex.arrays import chunks
from gistdex.document import Document
from gistdex.ingest.derived import after_write, editing
from gistdex.progress import Progress
from gistdex.retrieval.reader import IndexReader, LocalReader
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.whole_index import WholeSnapshot, WholeWrite

if TYPE_CHECKING:
    from gistdex.formats.options import Sources
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.learn import Recipe
    from gistdex.ingest.sync import MakePlan
    from gistdex.store.integrity.rebuild import Compaction


class LocalBackend:
    def __init__(self, store: Store) -> None:
        self.root = self.store = store

    @contextmanager
    def reader(self) -> Iterator[IndexReader]:
        with self.store.read() as snapshot:
            yield LocalReader(snapshot)

    @contextmanager
    def snapshots(self) -> Iterator[list[Snapshot]]:
        with self.store.read() as snapshot:
            yield [snapshot]

    @contextmanager
    def read(self) -> Iterator[WholeSnapshot]:
        with self.store.read() as snapshot:
            yield WholeSnapshot.of_plain(snapshot)

    @contextmanager
    def write(self) -> Iterator[WholeWrite]:
        with editing(self.store) as batch:
            yield (write := WholeWrite(WholeSnapshot.of_plain(batch.before), batch))
            for edit in write.shard_edits.values():
                edit(batch)

    def load(self, make_plan: "MakePlan", told: set[str], progress: Progress) -> "Changes":
        from gistdex.ingest.sync import load_store

        changes = load_store(self.store, make_plan, told, progress)
        after_write(self.store, progress)
        return changes

    def learning_is_due(self) -> bool:
        from gistdex.ingest.learn import is_due

        return is_due(self.store)

    def learn(self, recipe: "Recipe", sources: "Sources", progress: Progress) -> bool:
        from gistdex.ingest.learn import learn

        learned = learn(self.store, recipe, sources, progress)
        after_write(self.store, progress)
        return learned

    def get(self, id: str) -> Document:
        with self.store.read() as snapshot:
            return snapshot.rows.documents(snapshot.rows.require([id]))[0]

    def export(self) -> Iterator[Document]:
        with self.store.read() as snapshot:
            for rows in chunks(snapshot.rows.live(), 500):
                yield from snapshot.rows.documents(rows)

    def sample(self, size: int) -> list[Document]:
        with self.store.read() as snapshot:
            return snapshot.rows.documents(snapshot.rows.sample(size, np.random.default_rng(0)))

    def info(self) -> dict[str, Any]:
        from gistdex.store.summary import describe

        return describe(self.store)

    def check(self, repair: bool, progress: Progress) -> list[str]:
        from gistdex.ingest.repair import check

        problems = check(self.store, repair, progress)
        if repair and not problems:
            after_write(self.store, progress)
        return problems

    def compact(self, compaction: "Compaction", progress: Progress) -> None:
        from gistdex.store.integrity.rebuild import compact

        compact(self.store, compaction, progress)
        after_write(self.store, progress)

    def change_analysis(self, changes: Mapping[str, Any], progress: Progress) -> None:
        from gistdex.ingest.reanalyse import change_analysis

        change_analysis(self.store, changes, progress)
        after_write(self.store, progress)

    def backup(self, target: Path, finish: Callable[[Path], None], progress: Progress) -> None:
        from gistdex.store.backup import back_up

        back_up(self.store, target, finish, progress)

    def version(self) -> str:
        return self.store.version()

    def close(self) -> None:
        self.store.close()
