"""Copying all the shards of an index as of one moment between two writes."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from gistdex.progress import Progress, silent
from gistdex.sharding.executor import InProcessExecutor, OpenShards
from gistdex.sharding.layout import Layout
from gistdex.sharding.model_sync import spread_model
from gistdex.store.backup import StoreCopy, new_index_folder
from gistdex.store.locks import no_writers
from gistdex.store.store import Store


def back_up_shards(
    root: Store,
    layout: Layout,
    shards: OpenShards,
    target: Path,
    finish: Callable[[Path], None],
    progress: Progress,
) -> None:
    """It waits for a write that is under way. Later ones wait only while the moment is fixed."""
    with new_index_folder(target, root.folder) as draft:
        copied = replace(layout, root=draft, read_only=False)
        copies = [StoreCopy(shards[n], copied.folder(n)) for n in layout.numbers]
        copies.append(StoreCopy(root, draft))
        while not _copy(copies, layout, progress):
            pass
        # The moment may have fallen between the learning of a model and its reaching the shards.
        with closing(Store(draft)) as new_root, closing(OpenShards(copied)) as new_shards:
            spread_model(new_root, copied, InProcessExecutor(new_shards), progress)
        finish(draft)


def _copy(copies: list[StoreCopy], layout: Layout, progress: Progress) -> bool:
    for copy in copies:
        copy.copy_derived_files()
    with ExitStack() as stack:
        with no_writers(layout.shards_folder, math.inf):
            begun = [stack.enter_context(copy.begin()) for copy in copies]
        connections = [connection for connection in begun if connection]
        if len(connections) < len(copies):
            return False
        for done, (copy, connection) in enumerate(zip(copies, connections, strict=True)):
            progress("Copying", done, len(copies))
            copy.finish(connection, silent)
    return True
