"""Keeping an index in step with its files, by reading only those that change."""

import os
import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watchfiles import watch

from gistdex.errors import GistdexError, InputError, LockedError, UsageError
from gistdex.formats.options import Sources
from gistdex.formats.reader import existing
from gistdex.ingest.folders import IGNORE_FILE
from gistdex.ingest.origins import Input
from gistdex.ingest.sync import Changes
from gistdex.progress import notices, silent

if TYPE_CHECKING:
    from gistdex.index import Index

_QUIET_MS, _LONGEST_WAIT_MS, _TICK_MS = 50, 500, 250
"""Changes are read once there has been none for the first time, or after the second."""


def follow(
    index: "Index", sources: Sources, options: dict[str, Any], stop: threading.Event
) -> Generator[Changes, None, None]:
    """The changes of a first, whole run, and then of each later one that changes anything."""
    inputs = existing(sources)
    if not inputs or not all(source.name for source in inputs):
        raise UsageError("--follow keeps watch on files and folders: name some")
    if options.get("dry_run"):
        raise UsageError("--follow changes the index: leave out --dry-run")
    learns = options.get("learn", True)
    options = options | {"learn": False, "prune": True}
    with closing(_changed(inputs, stop)) as batches, ThreadPoolExecutor(1) as learner:
        next(batches, None)  # The watch starts first, so that it sees changes during the first run.
        yield index.index(*sources, **options)
        options |= {"yes": True, "progress": silent}
        waiting: deque[Any] = deque()
        learning, may_be_due = None, True
        for batch in batches:
            if learns and may_be_due and (learning is None or learning.done()):
                may_be_due, learning = False, learner.submit(index.index, progress=silent)
                learning.add_done_callback(_tell_of_failure)
            waiting += batch
            while waiting:
                try:
                    changes = index.index(waiting[0], **options)
                except LockedError as error:
                    notices.warning("%s", error)
                    break  # It is tried again at the next tick.
                except InputError as error:
                    changes = Changes(skipped=1, problems=[str(error)])
                waiting.popleft()
                if changes.added or changes.replaced or changes.pruned or changes.skipped:
                    may_be_due = True
                    yield changes


def _tell_of_failure(learning: Future[Changes]) -> None:
    if error := learning.exception():
        notices.warning("could not learn: %s", error, exc_info=not isinstance(error, GistdexError))


def _changed(inputs: Sequence[Input], stop: threading.Event) -> Generator[list[Input], None, None]:
    """Several times a second, the parts of the inputs that have changed."""
    folders = [source for source in inputs if source.is_folder]
    states = {source: _state(source) for source in inputs}
    due: list[Input] = []
    while not stop.is_set():
        watched = [source for source in folders if states[source]]
        for paths in _events(watched, stop):
            # A saved file, or a folder that is built again, is often a new one at the old path.
            renewed = [source for source in inputs if _is_renewed(source, states, paths)]
            due = list(dict.fromkeys(due + renewed))
            if any(source in folders for source in renewed):
                due = list(dict.fromkeys(due + folders))
                break  # They are read once the new watch has started.
            parts = (_part(source, paths) for source in watched if source not in due)
            yield [*filter(states.get, due), *(part for part in parts if part.only)]
            due = []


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


def _is_renewed(
    source: Input, states: dict[Input, tuple[int, ...] | None], paths: set[str]
) -> bool:
    """Whether all of the source must be read again."""
    before, states[source] = states[source], _state(source)
    if before and not states[source]:
        notices.warning(
            "%s has gone: its documents stay until it is back, or delete --source drops them",
            source.path,
        )
    return before != states[source] or os.path.realpath(source.path) in paths


def _part(source: Input, paths: set[str]) -> Input:
    """The source, narrowed to those of the paths that are in it."""
    root = os.path.realpath(source.path).rstrip(os.sep) + os.sep
    changed = set()
    for path in paths:
        if path.startswith(root):
            relative = path.removeprefix(root).replace(os.sep, "/")
            above, _, name = relative.rpartition("/")
            changed.add(above if name == IGNORE_FILE else relative)
    outermost = (p for p in changed if not any(a in changed for a in _folders_above(p)))
    return replace(source, only=tuple(sorted(outermost)))


def _folders_above(relative: str) -> Iterator[str]:
    while relative:
        yield (relative := relative.rpartition("/")[0])
