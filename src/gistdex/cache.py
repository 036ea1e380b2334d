"""The index of a plain folder, which is kept in the user's cache and brought up to date on demand.

Catching up has two steps: reading the files that have changed, and learning if that is due. Each
has a lock, so that several processes share the work, and a mark that holds the fingerprint of the
files as they were when it last finished. While the marks match the folder, an answer costs one
listing of it, and none of the code that reads or learns is even imported.
"""

import hashlib
import logging
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import platformdirs

from gistdex._util.progress import Progress, notices
from gistdex.document import storable_id
from gistdex.errors import NotFoundError, StorageError
from gistdex.ingest.folders import FileChoice, Folder, commonest_reasons
from gistdex.ingest.stamps import UNSURE, stamp_of, trusted_stamp
from gistdex.store.permissions import storage_errors
from gistdex.store.store import exists

if TYPE_CHECKING:
    from concurrent.futures import Future

    from gistdex.index import Index

READING_PATIENCE, LEARNING_PATIENCE = 20.0, 5.0
"""The seconds that a server's answer waits for each step, before it makes do with what is there."""

_FOLDER, _READ, _LEARNED = "folder.path", "read.mark", "learned.mark"


class Entry(NamedTuple):
    """An index in the cache."""

    folder: str
    path: Path

    @property
    def name(self) -> str:
        """The folder's path, as valid Unicode."""
        return storable_id(self.folder)

    @property
    def size(self) -> int:
        """The index's size in bytes."""
        return sum(file.stat().st_size for file in self.path.rglob("*") if file.is_file())


def location() -> Path:
    return platformdirs.user_cache_path("gistdex", appauthor=False) / "folders"


def entries() -> list[Entry]:
    found = location().glob(f"*/{_FOLDER}")
    return sorted(Entry(os.fsdecode(file.read_bytes()), file.parent) for file in found)


def remove(folder: Path | None) -> list[Entry]:
    """Remove the indexes of a folder, which need not exist any more. None stands for all."""
    chosen = [one for one in entries() if not folder or one.folder == os.path.realpath(folder)]
    if folder and not chosen:
        raise NotFoundError(f"the cache has no index of {folder}: gistdex cache lists what it has")
    for entry in chosen:
        shutil.rmtree(entry.path)
    return chosen


def is_plain_folder(path: Path) -> bool:
    """Whether it is a folder of files, and not an index, a part of one, or what is left of one."""
    if not os.path.isdir(path) or exists(path):  # noqa: PTH112
        return False
    real = path.resolve()
    is_remnant = (real / "write.lock").exists() or any(real.glob("store.sqlite-*"))
    is_part = real.name in ("derived", "shards") and exists(real.parent)
    return not (real.suffix == ".gdx" or is_remnant or is_part)


class CachedFolder:
    """A plain folder and its index. It is handed the class `Index`, from a higher layer."""

    def __init__(self, path: Path, index_class: "type[Index]", hidden: bool = False) -> None:
        if not is_plain_folder(path):
            advice = "use Index.open" if exists(path) else "check the path"
            raise StorageError(f"{path} is not a plain folder of files: {advice}")
        self.folder, self._index_class, self._hidden = path.resolve(), index_class, hidden
        key = hashlib.sha256(os.fsencode(self.folder)).hexdigest()[:20]
        self.index_path = location() / (f"{key}-hidden" if hidden else key)

    def open(self, read_only: bool = False) -> "Index":
        """The index as it stands. It has no model while the folder has too little text."""
        self._make_index()
        index = self._index_class.open(self.index_path, read_only)
        index._warned_of_no_model = True
        return index

    def is_stale(self) -> bool:
        fingerprint = self._fingerprint()
        return not (self._has(_READ, fingerprint) and self._has(_LEARNED, fingerprint))

    def sync(self, progress: Progress) -> None:
        if self.read(progress):
            self.learn(progress)

    def read(self, progress: Progress) -> bool:
        """Take in what has changed. True if learning may be due."""
        if not self._has(_READ, fingerprint := self._fingerprint()):
            with self._locked(_READ, progress):
                # Another process may have done it meanwhile.
                if not self._has(_READ, fingerprint := self._fingerprint()):
                    (self.index_path / _READ).unlink(missing_ok=True)
                    self._read_files(progress)
                    if self._fingerprint() == fingerprint:
                        (self.index_path / _READ).write_text(fingerprint)
        return not self._has(_LEARNED, fingerprint)

    def learn(self, progress: Progress) -> None:
        with self._locked(_LEARNED, progress), self.open() as index:
            if not self._has(_LEARNED, fingerprint := self._mark(_READ)):
                index._after_loading(True, progress)
                (self.index_path / _LEARNED).write_text(fingerprint)

    def _make_index(self) -> None:
        if (self.index_path / _FOLDER).exists() and exists(self.index_path):
            return
        with storage_errors(self.index_path):
            self.index_path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._index_class.create(self.index_path, exist_ok=True).close()
            (self.index_path / _FOLDER).write_bytes(os.fsencode(self.folder))

    def _read_files(self, progress: Progress) -> None:
        from gistdex._util.progress import captured_notices, repeat
        from gistdex.formats.options import Reading
        from gistdex.ingest.plan import Policy
        from gistdex.ingest.scanning import Request
        from gistdex.ingest.sources import name_of
        from gistdex.ingest.sync import sync_paths

        policy = Policy(prune=True, prune_many=True, skip_bad=True, is_cache=True)
        options, home = {"hidden": self._hidden}, name_of(self.folder)
        request = Request(options, Reading(skip_bad=True), policy, home=home)
        with self.open() as index, captured_notices() as told:
            changes = sync_paths(index._backend, [self.folder], request, progress)
            index._after_loading(False, progress)
        # The others say how the files were read, which no option of a search can change.
        repeat(notice for notice in told if notice.level >= logging.WARNING)
        for problem in changes.problems:
            notices.warning("skipped %s", problem)
        if changes.passed_over and not (changes.unchanged or changes.replaced):  # The first time.
            reasons = commonest_reasons(changes.passed_over)
            notices.info("passed over: %s. gistdex index has options to read more", reasons)

    def _fingerprint(self) -> str:
        """A hash that differs after any change to the files. Empty if one is too new for that."""
        started = time.time_ns()
        listing = Folder(str(self.folder), FileChoice(hidden=self._hidden)).listing()
        if not listing.files:
            why = listing.unreadable.get("", "check the path")
            raise StorageError(f"{self.folder} is not a gistdex index, and has no files: {why}")
        stamps = [trusted_stamp(status, started) for status in listing.files.values()]
        # An upgrade, or a package that is installed beside this one, can read files otherwise.
        installed = [stamp_of(place.stat()) for place in Path(__file__).parents[:2]]
        state = ascii((list(listing.files), stamps, list(listing.unreadable), installed))
        return "" if UNSURE in stamps else hashlib.sha256(state.encode()).hexdigest()

    def _mark(self, step: str) -> str:
        with suppress(FileNotFoundError):
            return (self.index_path / step).read_text()
        return ""

    def _has(self, step: str, fingerprint: str) -> bool:
        return bool(fingerprint) and self._mark(step) == fingerprint

    @contextmanager
    def _locked(self, step: str, progress: Progress) -> Iterator[None]:
        import filelock

        self._make_index()
        lock = filelock.FileLock(self.index_path / f"{step}.lock")
        while not lock.is_locked:
            try:
                lock.acquire(timeout=0.2)
            except filelock.Timeout:
                progress("Waiting for another process", 0, None)
        try:
            yield
        finally:
            lock.release()


class BackgroundSync:
    """Syncs a server's folder in other threads, so that a large one holds up no answer."""

    def __init__(self, folder: CachedFolder) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._folder, self._lock = folder, threading.Lock()
        self._reader, self._learner = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._is_closed = False
        self._learning: Future[None] | None = None
        self._learning_since = 0.0
        self._reading = self._reader.submit(self._read)

    def catch_up(self) -> str | None:
        """Call it before each answer. It returns what to say if the answer may be incomplete."""
        with self._lock:
            # A reading that has begun may have missed the latest change.
            if self._reading.running() or self._reading.done():
                self._reading = self._reader.submit(self._read)
            reading = self._reading
        try:
            reading.result(READING_PATIENCE)
        except TimeoutError:
            return "the folder is still being read, so files are missing or out of date: ask again"
        if learning := self._learning:
            try:
                learning.result(self._learning_since + LEARNING_PATIENCE - time.monotonic())
            except TimeoutError:
                return "the folder is still being learned, so hits by meaning alone may be missing"
        return None

    def close(self) -> None:
        """Work that is under way stops, and the next process takes it up."""
        self._is_closed = True
        self._reader.shutdown(cancel_futures=True)
        self._learner.shutdown(cancel_futures=True)

    def _read(self) -> None:
        may_be_due = self._folder.read(self._stop_if_closed)
        if may_be_due and (not self._learning or self._learning.done()):
            self._learning_since = time.monotonic()
            self._learning = self._learner.submit(self._learn)

    def _learn(self) -> None:
        try:
            self._folder.learn(self._stop_if_closed)
        except Exception as error:  # Keywords still answer.
            notices.warning("could not learn: %s", error)

    def _stop_if_closed(self, stage: str, done: int, total: int | None) -> None:
        if self._is_closed:
            raise KeyboardInterrupt
