"""Copying an index while others write to it, with no lock and no right to write.

The derived files are copied first, and the SQLite file after them. So they can only be behind it,
which is the state that a killed writer leaves, and they are then brought up to date.
"""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from gistdex.errors import StorageError, UsageError
from gistdex.files import draft_in, is_draft
from gistdex.progress import Progress
from gistdex.store import generations, locks
from gistdex.store.permissions import storage_errors
from gistdex.store.postings.merging import update_postings
from gistdex.store.sqlite import clicks, database
from gistdex.store.sqlite.database import Connection
from gistdex.store.store import LOCK_WAIT_SECONDS, Store, exists
from gistdex.store.tantivy_files import MANIFEST, copy_segments


def back_up(store: Store, target: Path, finish: Callable[[Path], None], progress: Progress) -> None:
    with new_index_folder(target, store.folder) as draft:
        copy = StoreCopy(store, draft)
        while True:
            copy.copy_derived_files()
            with copy.begin() as connection:
                if connection:
                    copy.finish(connection, progress)
                    break
        finish(draft)


class StoreCopy:
    """The three steps are apart, so that the shards of an index can all begin at one moment."""

    def __init__(self, store: Store, target: Path) -> None:
        self._store, self._target = store, target
        self._generations: tuple[int, int] | None = None

    def copy_derived_files(self) -> None:
        with self._store.read() as snapshot:
            state, source = snapshot.state, self._store.folder
        if self._generations == (state.keywords, state.model):
            return
        for folder in (
            generations.cache_folder(self._target),
            *filter(generations.is_generation, self._target.glob("*")),
        ):
            shutil.rmtree(folder, ignore_errors=True)
        for folder in (
            generations.keywords_folder(source, state.keywords),
            generations.model_folder(source, state.model),
            generations.cache_folder(source),
        ):
            _copy_folder(folder, self._target / folder.name)
        self._generations = state.keywords, state.model

    @contextmanager
    def begin(self) -> Iterator[Connection | None]:
        """Fix the moment that is copied. None if the derived files have to be copied again."""
        with self._store.connection() as connection:
            connection.execute("BEGIN")
            state = database.state(connection)
            yield connection if (state.keywords, state.model) == self._generations else None

    def finish(self, connection: Connection, progress: Progress) -> None:
        with storage_errors(self._target):
            database.copy(connection, self._target / database.FILE_NAME, progress)
            clicks.copy(self._store.folder, self._target)
            with closing(Store(self._target)) as copy:
                update_postings(copy)
        if self._store.is_replaced:
            raise StorageError(f"{self._store.path} was replaced during its backup: try again")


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
    """What a killed backup left does not count."""
    if target.is_dir():
        paths = [path for path in target.iterdir() if path.name != locks.FILE_NAME]
        was_moving_up = any(is_draft(path) and exists(path) for path in paths)
        if all(is_draft(path) or (was_moving_up and _moves_up_first(path)) for path in paths):
            return
    elif not target.exists():
        return
    raise UsageError(f"{target} exists, and a backup never overwrites: name a new or empty folder")


def _moves_up_first(path: Path) -> bool:
    return generations.is_generation(path) or path.name in ("cache", "shards", clicks.FILE_NAME)


def _clear(target: Path) -> None:
    """The draft goes last, since it shows whose the rest is."""
    for path in sorted(target.iterdir(), key=is_draft):
        if is_draft(path) or _moves_up_first(path):
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def _publish(draft: Path, target: Path) -> None:
    for path in draft.rglob("*"):
        _flush(path)
    for path in sorted(draft.iterdir(), key=lambda path: path.name == database.FILE_NAME):
        if path.name != locks.FILE_NAME:
            path.rename(target / path.name)
    _flush(target)


def _flush(path: Path) -> None:
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_folder(source: Path, target: Path) -> None:
    """What vanishes meanwhile is skipped: it is a cache, or of a generation that has ended."""
    with suppress(FileNotFoundError):
        paths = list(source.iterdir())
        target.mkdir(parents=True, exist_ok=True)
        if (source / MANIFEST).exists():
            copy_segments(source, target)
            return
        for path in paths:
            if path.is_dir():
                _copy_folder(path, target / path.name)
            elif not is_draft(path):
                with suppress(FileNotFoundError):
                    shutil.copyfile(path, target / path.name)
