"""Keeping all shards on one model and one analysis, and checking that they are.

A model is learned into the root, and each shard then takes it from there. The root's setting
`spread_model` names the last model that every shard has. While that is not the root's own, searches
use keywords alone. A change of analysis is likewise noted in the root first. So the next write
carries on where an interrupted one stopped.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress, silent
from gistdex.errors import StorageError
from gistdex.formats.options import Sources
from gistdex.ingest import learn
from gistdex.ingest.plan import PENDING, Departures
from gistdex.ingest.reanalyse import change_analysis
from gistdex.store import check
from gistdex.store.layout import UNFINISHED_ANALYSIS, Layout, OpenShards, has_model
from gistdex.store.rebuild import rebuild
from gistdex.store.store import Store
from gistdex.store.transaction import WriteTransaction

if TYPE_CHECKING:
    from gistdex.cluster.client import DaskExecutor


@dataclass(frozen=True)
class Spreader:
    """Brings all shards to the root's state. The methods that write need the lock on them."""

    root: Store
    layout: Layout
    executor: "DaskExecutor | OpenShards"
    progress: Progress

    def catch_up(self) -> None:
        """Finish whatever an interrupted write has left undone."""
        self.finish_analysis()
        with self.root.read() as snapshot:
            pending = snapshot.entry(PENDING, "")
        if pending:
            self._on_each(partial(in_transaction, Departures(*pending).apply), "Moving")
            with self.root.write() as batch:
                batch.remove_entries(PENDING)
        self.spread_model()

    def spread_model(self, *, recheck: bool = False) -> None:
        """Give each shard the root's model. `recheck` asks them, whatever the root says of them."""
        with self.root.read() as snapshot:
            generation = snapshot.state.model
            if not generation or (snapshot.settings.spread_model == generation and not recheck):
                return
        self._on_each(partial(_take_model, self.layout), "Encoding")
        with self.root.write() as batch:
            batch.update_settings(spread_model=generation)

    def change_analysis(self, changes: Mapping[str, Any]) -> None:
        is_roots_alone = changes.keys() <= {"language_guessed_from"}
        with self.root.write() as batch:
            batch.update_settings(
                **changes if is_roots_alone else {"pending_analysis": {**changes}}
            )
        self.finish_analysis()

    def finish_analysis(self) -> None:
        """Apply a pending change of analysis. A shard that has it already is not analysed again."""
        if changes := self.root.settings().pending_analysis:
            self._on_each(partial(change_analysis, changes=changes, progress=silent), "Analysing")
            with self.root.write() as batch:
                batch.update_settings(**changes, pending_analysis=None)

    def problems(self) -> list[str]:
        if found := check.problems(self.root, silent):
            return found
        with self.root.read() as snapshot:
            model = snapshot.state.model
            if model and snapshot.settings.spread_model != model:
                found.append(
                    "the last model has not reached every shard: run gistdex check --repair"
                )
            if snapshot.settings.pending_analysis:
                found.append(UNFINISHED_ANALYSIS)
        tasks = [
            partial(_problems_of, self.layout, number, model) for number in self.layout.numbers
        ]
        for number, own in enumerate(self.executor.run(tasks, "Checking", self.progress)):
            found += [f"shard {number}: {problem}" for problem in own]
        return found

    def repair(self) -> None:
        """Rebuild the root and every shard. One that has lost its model takes the root's again."""
        root = self.root
        model_was_lost = bool(check.problems(root, silent)) and rebuild(root, silent)
        self._on_each(partial(rebuild, progress=silent, salvages=True), "Rebuilding")
        with root.write() as batch:  # So that the next sync brings salvaged documents again.
            batch.ledger.forget_stamps()
        self.finish_analysis()
        if model_was_lost:
            relearn = partial(learn_at_root, self.layout, learn.Recipe.stored(root), (), silent)
            self.executor.run([relearn], "Learning", self.progress)
        self.spread_model(recheck=True)

    def _on_each(self, task: Any, stage: str) -> None:
        self.executor.on_shards(self.layout.each(task), stage, self.progress)


def learn_at_root(
    layout: Layout, recipe: learn.Recipe, sources: Sources, progress: Progress
) -> bool:
    """Learn a model from all the shards, and store it in the root. A worker runs this."""
    with closing(Store(layout.root)) as root, ExitStack() as stack:
        shards = [stack.enter_context(closing(layout.open(n))) for n in layout.numbers]
        return learn.learn(root, recipe, sources, progress, shards)


def in_transaction(edit: Callable[[WriteTransaction], object], store: Store) -> None:
    with store.write() as batch:
        edit(batch)


def _take_model(layout: Layout, store: Store) -> None:
    with closing(Store(layout.root, read_only=True)) as root, root.read() as snapshot:
        learned, generation = snapshot.learned, snapshot.state.model
        settings = {"root_model": generation, "recipe": snapshot.settings.recipe}
    with store.read() as snapshot:
        lacks_it = not has_model(snapshot, generation)
    if learned and lacks_it:
        learn.install(store, learned, silent, settings)


def _problems_of(layout: Layout, number: int, model: int) -> list[str]:
    """The shard is opened afresh, so that the disk is checked, and not a worker's memory."""
    try:
        with closing(layout.open(number)) as store:
            if found := check.problems(store, silent):
                return found
            with store.read() as snapshot:
                if model and not has_model(snapshot, model):
                    found.append("it has another model than its index")
                ids = (i for rows in chunks(snapshot.rows.live()) for i in snapshot.rows.ids(rows))
                if strays := sum(layout.number_of(id) != number for id in ids):
                    found.append(f"{strays} of its documents belong in other shards")
            return found
    except StorageError as error:
        return [str(error)]
