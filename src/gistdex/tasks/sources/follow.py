"""Keeping an index in step with its files, by reading only those that change."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from watchfiles import watch

from gistdex.errors import GistdexError, InputError, LockedError, UsageError
from gistdex.indexing.sync import Changes
from gistdex.progress import notices
from gistdex.sources.folders import IGNORE_FILE, Folder
from gistdex.sources.origins import Input

_QUIET_MS, _LONGEST_WAIT_MS, _TICK_MS = 50, 500, 250
"""Changes are read once there has been none for the first time, or after the second."""

Run = Callable[[Sequence[Input], bool], Changes]
"""Indexes and prunes these inputs. The flag says whether it may prune any number of documents."""


def follow(
    inputs: Sequence[Input],
    edition: int,
    run: Run,
    learn_if_due: Callable[[], object],
    stop: threading.Event,
) -> Iterator[Changes]:
    """The changes of a first, whole run, and then of each later one that changes anything."""
    if not inputs or not all(source.name for source in inputs):
        raise UsageError("--follow keeps watch on files and folders: name some")
    with closing(_changed(inputs, edition, stop)) as batches, ThreadPoolExecutor(1) as learner:
        next(batches)  # The watch starts first, so that no change during the first run is missed.
        changes = run(inputs, False)
        learning = learner.submit(learn_if_due)
        learning.add_done_callback(_tell_of_failure)
        yield changes
        waiting: list[Input] = []
        is_behind = False
        for batch in batches:
            waiting += batch
            if is_behind and learning.done():
                is_behind, learning = False, learner.submit(learn_if_due)
                learning.add_done_callback(_tell_of_failure)
            for source in [*waiting]:
                try:
                    changes = run([source], True)
                except LockedError as error:
                    notices.warning("%s", error)
                    break  # It is tried again at the next tick.
                except InputError as error:
                    changes = Changes(skipped=1, problems=[str(error)])
                waiting.remove(source)
                if changes.added or changes.replaced or changes.pruned or changes.skipped:
                    is_behind = True
                    yield changes


def _tell_of_failure(learning: Future[object]) -> None:
    if error := learning.exception():
        notices.warning("could not learn: %s", error, exc_info=not isinstance(error, GistdexError))


def _changed(inputs: Sequence[Input], edition: int, stop: threading.Event) -> Iterator[list[Input]]:
    """Several times a second, the parts of the inputs that have changed."""
    folders = [source for source in inputs if source.is_folder]
    states = {source: _state(source) for source in inputs}
    due: list[Input] = []
    while True:
        watched = [source for source in folders if states[source]]
        for paths in _events(watched, stop):
            # A file that is saved, or a folder that is built again, is often a new one at that path.
            due += [s for s in inputs if _note_state(s, states, paths)]
            parts = (_part(source, paths, edition) for source in watched if source not in due)
            yield [source for source in [*due, *parts] if source.only and states[source.whole]]
            has_moved = any(source in folders for source in due)
            due = []
            if has_moved:
                due = [source for source in folders if states[source]]
                break
        if stop.is_set():
            yield []
            return


def _events(folders: Sequence[Input], stop: threading.Event) -> Iterator[set[str]]:
    """The paths that have changed, and an empty set when none has for a moment."""
    if not folders:
        while not stop.wait(_TICK_MS / 1000):
            yield set()
        return
    for events in watch(
        *{os.path.realpath(source.path) for source in folders},
        watch_filter=None,
        step=_QUIET_MS,
        debounce=_LONGEST_WAIT_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    ):
        yield {path for _, path in events}


def _state(source: Input) -> tuple[int, ...] | None:
    """Differs once a file has changed, or another folder has taken a folder's path."""
    try:
        status = Path(source.path).stat()
    except OSError:
        return None
    identity = status.st_dev, status.st_ino
    return identity if source.is_folder else (*identity, status.st_size, status.st_ctime_ns)


def _note_state(source: Input, states: dict[Input, tuple[int, ...] | None], paths: set[str]) -> bool:
    """Whether all of the source must be read again."""
    before, states[source] = states[source], _state(source)
    if before and not states[source]:
        notices.warning(
            "%s has gone: its documents stay until it is back, or delete --source drops them",
            source.path,
        )
    return before != states[source] or os.path.realpath(source.path) in paths


def _part(source: Input, paths: set[str], edition: int) -> Input:
    """The source, narrowed to those of the paths that it would read."""
    root, folder = os.path.realpath(source.path).rstrip(os.sep) + os.sep, Folder(source, edition)
    changed = set()
    for path in paths:
        if path.startswith(root):
            relative = path.removeprefix(root).replace(os.sep, "/")
            above, _, name = relative.rpartition("/")
            relative = above if name == IGNORE_FILE else relative
            if not relative or folder.admits(relative):
                changed.add(relative)
    outermost = (p for p in changed if not any(a in changed for a in _folders_above(p)))
    return replace(source, only=tuple(sorted(outermost)))


def _folders_above(relative: str) -> Iterator[str]:
    while relative:
        yield (relative := relative.rpartition("/")[0])
