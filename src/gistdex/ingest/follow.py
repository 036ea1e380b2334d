"""Keeping an index in step with its sources, by syncing them whenever they may have changed.

The system's events only say when to look. They can be lost, and a network drive has none, so each
sync compares all the files, and there is one now and then even without an event.
"""

import os
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from watchfiles import watch

from gistdex._util.files import FilePath
from gistdex._util.progress import notices, silent
from gistdex.errors import GistdexError, InputError, LockedError, UsageError
from gistdex.formats.options import Reading
from gistdex.ingest.changes import Changes
from gistdex.ingest.listing import stored_paths
from gistdex.ingest.plan import Policy
from gistdex.ingest.scanning import Request, paths_to_sync
from gistdex.ingest.sources import is_pipe
from gistdex.ingest.sync import sync_paths

if TYPE_CHECKING:
    from gistdex.index import Index

RESCAN_SECONDS = 30.0
_MOST_TIME_RESCANNING = 0.05
_NO_CHANGE = "unchanged", "skipped"
_QUIET_MS, _LONGEST_WAIT_MS, _TICK_MS = 50, 500, 250
"""Changes are read once there has been none for the first time, or after the second."""


def follow(
    index: "Index", sources: Sequence[FilePath], options: dict[str, Any], stop: threading.Event
) -> Generator[Changes, None, None]:
    """The changes of the first run, and of each later one that changes anything or has news."""
    again = paths_to_sync(sources, options.get("source"))
    paths = [os.fspath(path) for path in sources] or stored_paths(index._backend)
    if not paths or any(map(is_pipe, paths)):
        raise UsageError("--follow keeps watch on files and folders: name some")
    if options.get("dry_run"):
        raise UsageError("--follow changes the index: leave out --dry-run")
    # The sources remember their options. Trouble with one file must not hold up the others.
    prune, learns = options.get("prune", False), options.get("learn", True)
    options = options | {"learn": False}
    policy = Policy(prune=prune, prune_many=True, skip_bad=True, is_routine=True)
    later = Request({}, Reading(skip_bad=True), policy)
    own_folder = index._backend.root.folder
    with closing(_ticks(paths, own_folder, stop)) as ticks, ThreadPoolExecutor(1) as learner:
        next(ticks, None)  # The watch starts first, so that it sees changes during the first run.
        yield (changes := index.index(*sources, **options))
        problems, learning, may_be_due = changes.problems, None, True
        is_due, rested, rescan = False, 0.0, time.monotonic() + RESCAN_SECONDS
        for has_changed in ticks:
            if learns and may_be_due and (learning is None or learning.done()):
                may_be_due, learning = False, learner.submit(index._after_loading, True, silent)
                learning.add_done_callback(_tell_of_failure)
            started = time.monotonic()
            if not (is_due := is_due or has_changed or started > rescan) or started < rested:
                continue
            try:
                changes = sync_paths(index._backend, again, later, silent)
                index._after_loading(False, silent)
            except LockedError as error:
                notices.warning("%s", error)
                continue
            except InputError as error:
                changes = Changes(skipped=1, problems=[str(error)])
            now = time.monotonic()
            is_changed = any(n for name, n in changes.counts.items() if name not in _NO_CHANGE)
            # A folder that is never quiet, as during a build, must leave other writers their turn.
            is_due, rested = False, now + (now - started) * (not is_changed)
            rescan = now + max(
                RESCAN_SECONDS, (now - started) * (not is_changed) / _MOST_TIME_RESCANNING
            )
            has_news, problems = not set(changes.problems) <= set(problems), changes.problems
            may_be_due |= is_changed
            if is_changed or has_news:
                yield changes


def _tell_of_failure(learning: Future[None]) -> None:
    if error := learning.exception():
        notices.warning("could not learn: %s", error, exc_info=not isinstance(error, GistdexError))


def _ticks(paths: Sequence[str], index: Path, stop: threading.Event) -> Generator[bool, None, None]:
    """Several times a second, whether anything may have changed."""
    states, is_new_watch = _states(paths), False
    while not stop.is_set():
        folders = [path for path, state in zip(paths, states, strict=True) if state and state[0]]
        with closing(_events(folders, index, stop)) as events:
            for has_changed in events:
                before, states = states, _states(paths)
                # A folder that is built again is a new one at the old path, and needs a new watch.
                if [s for s in before if s and s[0]] != [s for s in states if s and s[0]]:
                    break
                yield has_changed or is_new_watch or states != before
                is_new_watch = False
        is_new_watch = True
        yield True  # Names that end each new watch at once must not hold up the sync.


def _events(
    folders: Sequence[str], index: Path, stop: threading.Event
) -> Generator[bool, None, None]:
    """Several times a second, whether there were events. It ends if a new watch is needed."""
    roots, own = set(map(os.path.realpath, folders)), f"{index}{os.sep}"
    watching = watch(
        *roots,
        watch_filter=None,
        step=_QUIET_MS,
        debounce=_LONGEST_WAIT_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        stop_event=stop,
        ignore_permission_denied=True,
    )
    try:
        for events in watching if roots else ():
            if any(path in roots for _, path in events):  # It may have been made anew.
                return
            yield any(not f"{path}{os.sep}".startswith(own) for _, path in events)
    except RuntimeError:  # It has met a name that is not UTF-8.
        return
    except (OSError, UnicodeError) as error:  # The system may have no watches left.
        notices.warning("looking for changes only every %g seconds: %s", RESCAN_SECONDS, error)
    while not stop.wait(_TICK_MS / 1000):
        yield False


def _states(paths: Sequence[str]) -> list[tuple[int, ...] | None]:
    """A state for each path, which differs once its file has changed or its folder is replaced.

    Each starts with whether it is a folder.
    """
    states: list[tuple[int, ...] | None] = []
    for path in map(Path, paths):
        try:
            status, is_folder = path.stat(), path.is_dir()
        except OSError:
            states.append(None)
        else:
            content = () if is_folder else (status.st_size, status.st_ctime_ns, status.st_mtime_ns)
            states.append((is_folder, status.st_dev, status.st_ino, *content))
    return states
