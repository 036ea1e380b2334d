"""Checking and repairing all the shards of an index."""

from contextlib import closing
from functools import partial

from gistdex.arrays import chunks
from gistdex.errors import StorageError
from gistdex.ingest.learn import Recipe
from gistdex.progress import Progress, silent
from gistdex.sharding.analysis_sync import finish_change
from gistdex.sharding.executor import Executor
from gistdex.sharding.layout import UNFINISHED_ANALYSIS, Layout
from gistdex.sharding.model_sync import learn_at_root, spread_model
from gistdex.sharding.search.shard_reader import has_model
from gistdex.store.integrity import check, rebuild
from gistdex.store.store import Store


def problems(root: Store, layout: Layout, executor: Executor, progress: Progress) -> list[str]:
    if found := check.problems(root, silent):
        return found
    with root.read() as snapshot:
        model = snapshot.state.model
        if model and snapshot.settings.spread_model != model:
            found.append("the last model has not reached every shard: run gistdex check --repair")
        if snapshot.settings.pending_analysis:
            found.append(UNFINISHED_ANALYSIS)
    tasks = [partial(_problems_of, layout, number, model) for number in layout.numbers]
    for number, own in enumerate(executor.run(tasks, "Checking", progress)):
        found += [f"shard {number}: {problem}" for problem in own]
    return found


def repair_all(root: Store, layout: Layout, executor: Executor, progress: Progress) -> None:
    """The caller holds the lock. A shard that has lost its model takes the root's again."""
    model_was_lost = bool(check.problems(root, silent)) and rebuild.rebuild(root, silent)
    rebuilding = layout.each(partial(rebuild.rebuild, progress=silent, salvages=True))
    executor.on_shards(rebuilding, "Rebuilding", progress)
    with root.write() as batch:  # So that the next sync brings salvaged documents again.
        batch.ledger.forget_stamps()
    finish_change(root, layout, executor, progress)
    if model_was_lost:
        relearn = partial(learn_at_root, layout, Recipe.stored(root), (), silent)
        executor.run([relearn], "Learning", progress)
    spread_model(root, layout, executor, progress, recheck=True)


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
