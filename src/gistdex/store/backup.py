"""Copying an index while others write to it, with no lock and no right to write.

A snapshot holds its derived files open, so they are copied from there, whatever a writer sweeps
away. They are verified on the way, and the copy builds afresh any that is damaged.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gistdex._util.files import draft_in, is_draft
from gistdex._util.progress import Progress
from gistdex.errors import DamagedError, UsageError
from gistdex.store import derived, embeddings, locks
from gistdex.store.permissions import storage_errors
from gistdex.store.segments import vectors_name
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import clicks, database
from gistdex.store.store import LOCK_WAIT_SECONDS, exists


def copy_store(snapshot: Snapshot, target: Path, progress: Progress) -> None:
    files, generation = target / derived.FOLDER, snapshot.state.model
    with storage_errors(target):
        files.mkdir(parents=True)
        if snapshot.learned:
            derived.write_file(files / f"model-{generation}", snapshot.learned.pieces())
        for one in snapshot.view.segments:
            with suppress(DamagedError):
                derived.write_file(files / f"{one.name}.segment", [one.left.segment.file.verify()])
                if one.vectors and snapshot.learned:
                    name = vectors_name(one, snapshot.learned)
                    derived.write_file(files / name, [one.vectors.file.verify()])
        derived.record_commit(files, snapshot.state.commit, snapshot.state.last_row)
        database.copy(snapshot.connection, target / database.FILE_NAME, progress)
        clicks.copy(snapshot.folder, target)
        embeddings.Embeddings(snapshot.folder).copy(target)


@contextmanager
def new_index_folder(target: Path, source: Path) -> Iterator[Path]:
    """A draft, which becomes the index at `target` if the block succeeds.

    The draft is inside `target`, which may be a mount point. The SQLite file is moved up last.
    """
    if target.resolve().is_relative_to(source):
        raise UsageError(f"{target} is inside the index: name a folder outside {source}")
    with storage_errors(target):
        _require_empty(target)
        is_new = not target.exists()
        target.mkdir(parents=True, exist_ok=True)
        _keep_as_private(target, source)
        try:
            with locks.write_lock(target, LOCK_WAIT_SECONDS):
                _require_empty(target)
                _clear(target)
                (draft := draft_in(target)).mkdir()
                try:
                    yield draft
                    _publish(draft, target)
                finally:
                    if not exists(target):
                        _clear(target)
                    shutil.rmtree(draft, ignore_errors=True)
        except BaseException:
            if is_new and {path.name for path in target.iterdir()} <= {locks.FILE_NAME}:
                shutil.rmtree(target, ignore_errors=True)
            raise


def _keep_as_private(target: Path, source: Path) -> None:
    """Whoever may not enter the index's folder may not enter the copy's."""
    mode = stat.S_IMODE(target.stat().st_mode)
    for enter, rights in (stat.S_IXGRP, stat.S_IRWXG), (stat.S_IXOTH, stat.S_IRWXO):
        if mode & rights and not source.stat().st_mode & enter:
            target.chmod(mode := mode & ~rights)


def _require_empty(target: Path) -> None:
    """Raise unless the target is empty, apart from what a killed backup has left."""
    if target.is_dir():
        paths = [path for path in target.iterdir() if path.name != locks.FILE_NAME]
        was_moving_up = any(is_draft(path) and exists(path) for path in paths)
        if all(is_draft(path) or (was_moving_up and _moves_up_first(path)) for path in paths):
            return
    elif not target.exists():
        return
    raise UsageError(f"{target} exists, and a backup never overwrites: name a new or empty folder")


def _moves_up_first(path: Path) -> bool:
    return path.name in (derived.FOLDER, "cache", "shards", clicks.FILE_NAME, embeddings.FILE_NAME)


def _clear(target: Path) -> None:
    """Remove an unfinished backup. The draft goes last, since it shows whose the rest is."""
    for path in sorted(target.iterdir(), key=is_draft):
        if is_draft(path) or _moves_up_first(path):
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _publish(draft: Path, target: Path) -> None:
    for path in draft.rglob("*"):
        derived.flush(path)
    for path in sorted(draft.iterdir(), key=lambda path: path.name == database.FILE_NAME):
        if path.name != locks.FILE_NAME:
            path.rename(target / path.name)
    derived.flush(target)
