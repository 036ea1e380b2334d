"""Adding documents to shards, in three steps whose tasks run side by side.

Workers read the sources into spools, each shard's changes are vetted, and each shard takes its
documents as one batch. Bad input stops the first two, which change nothing. If the third is cut
short, the same call finds the finished shards unchanged, and builds the rest.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from gistdex.formats.options import Reading
from gistdex.ingest import add
from gistdex.ingest.add import Policy
from gistdex.ingest.shards.loader import ShardLoader
from gistdex.ingest.shards.read import spool_splits
from gistdex.ingest.shards.splits import InputSplit
from gistdex.ingest.sync import Changes, check_pruning
from gistdex.progress import Progress, silent
from gistdex.sharding.analysis_sync import change_everywhere
from gistdex.sharding.executor import Executor
from gistdex.sharding.layout import Layout
from gistdex.store.store import Store


def build(
    root: Store,
    layout: Layout,
    executor: Executor,
    splits: Sequence[InputSplit],
    reading: Reading,
    policy: Policy,
    progress: Progress,
) -> Changes:
    """The caller holds the lock."""
    with root.read() as snapshot:
        settings = snapshot.settings
    reading, reader = add.stored_reader(settings, reading)
    held = sum(executor.on_shards(layout.each(_size)))

    with _spool_folder(layout) as folder:
        spools = {folder / f"{i}.spool": split for i, split in enumerate(splits)}
        types, unreadable, passed_over = spool_splits(
            spools, reading, reader.types, layout, executor, progress
        )
        loader = ShardLoader(layout, list(spools), reading, policy, types, unreadable)
        dry_runs = {n: partial(loader.dry_run, n) for n in layout.numbers}
        parts = executor.on_shards(dry_runs, "Comparing", progress)
        changes = Changes.total(parts, unreadable, passed_over)
        if not policy.prune_many:
            check_pruning(changes.pruned, held)
        if policy.dry_run:
            return changes

        if not settings.language:
            (guess,) = executor.run([partial(loader.guess_language, settings)])
            change_everywhere(root, layout, executor, guess, silent)
        loader.load(None, root)
        news = types != settings.types
        loading = {n: partial(loader.load, n) for n in layout.numbers}
        due = {n: load for n, load in loading.items() if news or parts[n] != Changes()}
        executor.on_shards(due, "Indexing", progress)
    return changes


def _size(store: Store) -> int:
    with store.read() as snapshot:
        return snapshot.totals.documents


@contextmanager
def _spool_folder(layout: Layout) -> Iterator[Path]:
    """A new name each time, since the tasks of a client that died may still be writing."""
    spools = layout.shards_folder / "spools"
    shutil.rmtree(spools, ignore_errors=True)
    (folder := spools / os.urandom(8).hex()).mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(spools, ignore_errors=True)
