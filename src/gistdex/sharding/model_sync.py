"""One model for all shards. It is learned into the root, and each shard then takes it from there.

The root's setting `spread_model` names the last model that every shard has. While that is not the
root's own, searches use keywords alone, and the next write carries on where the last one stopped.
"""

from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from gistdex.ingest import learn
from gistdex.ingest.derived import after_write
from gistdex.progress import Progress, silent
from gistdex.sharding.executor import Executor
from gistdex.sharding.layout import Layout
from gistdex.sharding.search.shard_reader import has_model
from gistdex.store.store import Store

if TYPE_CHECKING:
    from gistdex.formats.options import Sources


def learn_at_root(
    layout: Layout, recipe: learn.Recipe, sources: "Sources", progress: Progress
) -> bool:
    """A worker's task. It draws an equal sample from each shard."""
    with closing(Store(layout.root)) as root, ExitStack() as stack:
        shards = [stack.enter_context(closing(layout.open(n))) for n in layout.numbers]
        return learn.learn(root, recipe, sources, progress, shards)


def spread_model(
    root: Store, layout: Layout, executor: Executor, progress: Progress, *, recheck: bool = False
) -> None:
    """The caller holds the lock. `recheck` asks the shards, whatever the root says of them."""
    with root.read() as snapshot:
        generation = snapshot.state.model
        if not generation or (snapshot.settings.spread_model == generation and not recheck):
            return
    executor.on_shards(layout.each(partial(_take_model, layout)), "Encoding", progress)
    with root.write() as batch:
        batch.update_settings(spread_model=generation)


def _take_model(layout: Layout, store: Store) -> None:
    with closing(Store(layout.root, read_only=True)) as root, root.read() as snapshot:
        learned, generation = snapshot.learned, snapshot.state.model
        settings = {"root_model": generation, "recipe": snapshot.settings.recipe}
    with store.read() as snapshot:
        lacks_it = not has_model(snapshot, generation)
    if learned and lacks_it:
        learn.install(store, learned, silent, settings)
    after_write(store, silent)
