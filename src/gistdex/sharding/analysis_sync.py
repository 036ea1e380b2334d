"""One analysis for all shards. The root notes a change first, so that a later write can end it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from gistdex.local import LocalBackend
from gistdex.progress import Progress, silent
from gistdex.sharding.executor import Executor
from gistdex.sharding.layout import Layout
from gistdex.store.store import Store


def change_everywhere(
    root: Store, layout: Layout, executor: Executor, changes: Mapping[str, Any], progress: Progress
) -> None:
    """The caller holds the lock."""
    if changes.keys() <= {"language_guessed_from"}:  # Only the root's counts.
        with root.write() as batch:
            batch.update_settings(**changes)
        return
    with root.write() as batch:
        batch.update_settings(pending_analysis=dict(changes))
    finish_change(root, layout, executor, progress)


def finish_change(root: Store, layout: Layout, executor: Executor, progress: Progress) -> None:
    """The caller holds the lock. A shard that has the change already is not analysed again."""
    if changes := root.settings().pending_analysis:
        executor.on_shards(layout.each(partial(_change, changes)), "Analysing", progress)
        with root.write() as batch:
            batch.update_settings(**changes, pending_analysis=None)


def _change(changes: Mapping[str, Any], store: Store) -> None:
    LocalBackend(store).change_analysis(changes, silent)
