"""Adding documents to shards, in three steps whose tasks run side by side.

Workers read the sources into spools, each shard's changes are vetted, and each shard takes its
documents as one batch. Bad input stops the first two, which change nothing. If the third is cut
short, the same call finds the finished shards unchanged, and builds the rest.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from gistdex.indexing import add
from gistdex.indexing.add import Policy
from gistdex.indexing.sync import Changes, check_pruning
from gistdex.progress import Progress
from gistdex.sharding.executor import Executor
from gistdex.sharding.ingest.loader import ShardLoader
from gistdex.sharding.ingest.read import spool_splits
from gistdex.sharding.ingest.splits import InputSplit
from gistdex.sharding.layout import Layout
from gistdex.sources.options import Reading
from gistdex.store.store import Store
from gistdex.text.languages import language_named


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
    held, ever_held = map(sum, zip(*executor.on_shards(layout.each(_sizes)), strict=True))
    stored = settings.language
    language = language_named(policy.language) if policy.language else stored
    if stored and language and language != stored and ever_held:
        raise add.language_conflict(stored, language)

    with _spool_folder(layout) as folder:
        spools = {folder / f"{i}.spool": split for i, split in enumerate(splits)}
        types, unreadable, passed_over = spool_splits(
            spools, reading, reader.types, layout, executor, progress
        )
        loader = ShardLoader(layout, list(spools), reading, policy, types, unreadable)
        language = language or executor.run([loader.language])[0]
        loader = replace(loader, policy=replace(policy, language=language))

        dry_runs = {n: partial(loader.dry_run, n) for n in layout.numbers}
        parts = executor.on_shards(dry_runs, "Comparing", progress)
        changes = Changes.total(parts, unreadable, passed_over)
        if not policy.prune_many:
            check_pruning(changes.pruned, held)
        if policy.dry_run:
            return changes

        loader.load(None, root)
        news = types != settings.types or language != stored
        loading = {n: partial(loader.load, n) for n in layout.numbers}
        due = {n: load for n, load in loading.items() if news or parts[n] != Changes()}
        executor.on_shards(due, "Indexing", progress)
    return changes


def _sizes(store: Store) -> tuple[int, int]:
    with store.read() as snapshot:
        return snapshot.totals.documents, snapshot.totals.last_row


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
