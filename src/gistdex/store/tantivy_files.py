"""The files in a tantivy folder: which are committed, and how other users can read them.

Sparse codes have such a folder. So has the keyword index of formats 1 and 2, which is only copied.
"""

import os
import re
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson

from gistdex.errors import StorageError
from gistdex.files import may

MANIFEST = "meta.json"
"""tantivy's list of the committed segments."""
MANAGED_FILES = ".managed.json"
"""tantivy's list of the files that it may delete."""
_READER_LOCK = ".tantivy-meta.lock"
_SHARING_SECONDS, _SHARING_WAIT_SECONDS = 0.05, 1.0
_SEGMENT_FILE = re.compile(r"(?P<segment>[0-9a-f]{32})\.(?:(?P<opstamp>\d+)\.del|\w+)")


@contextmanager
def lockable(folder: Path) -> Iterator[Path]:
    """Where to open the tantivy index in `folder`. Its searcher outlasts the block.

    Even to read, tantivy writes a lock file. If it may not, it gets a temporary folder of links.
    """
    lock = folder / _READER_LOCK
    if may(lock if lock.exists() else folder, os.W_OK):
        read_manifest(folder)
        yield folder
        return
    with tempfile.TemporaryDirectory(dir=_scratch_folder(), ignore_cleanup_errors=True) as name:
        Path(name, MANIFEST).write_bytes(read_manifest(folder))
        for path in folder.glob("[!.]*"):
            if path.name != MANIFEST:
                try:
                    Path(name, path.name).symlink_to(path)
                except OSError:  # Windows keeps links for administrators.
                    shutil.copyfile(path, Path(name, path.name))
        yield Path(name)


def read_manifest(folder: Path, name: str = MANIFEST) -> bytes:
    """For a moment after each commit, only its writer may read it."""
    deadline = time.monotonic() + _SHARING_WAIT_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return (folder / name).read_bytes()
        time.sleep(_SHARING_SECONDS / 5)
    return (folder / name).read_bytes()


def _scratch_folder() -> str:
    with suppress(FileNotFoundError):
        return tempfile.gettempdir()
    if may(Path("/dev/shm"), os.W_OK):  # A container whose root is read-only still has it.
        return "/dev/shm"
    raise StorageError(
        "opening a read-only index needs a temporary folder: set TMPDIR to one that can be written"
    )


@contextmanager
def manifests_shared(database: Path) -> Iterator[None]:
    """Call `share_manifests` throughout a write, since a merge can replace one at any time."""
    done = threading.Event()

    def keep_sharing() -> None:
        while not done.wait(_SHARING_SECONDS):
            share_manifests(database)

    threading.Thread(target=keep_sharing, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        share_manifests(database)


def share_manifests(database: Path) -> None:
    """Give tantivy's manifests the database's mode. It writes them for their owner alone."""
    with suppress(OSError):
        mode = stat.S_IMODE(database.stat().st_mode)
        for pattern in ("keywords-*/", "model-*/*/"):
            for folder in database.parent.glob(pattern):
                for path in (folder / MANIFEST, folder / MANAGED_FILES):
                    with suppress(OSError):
                        if stat.S_IMODE(path.stat().st_mode) != mode:
                            path.chmod(mode)


def copy_segments(source: Path, target: Path) -> None:
    """One commit of a tantivy index. Its files never change, so each pass copies only new ones."""
    manifest, copied = read_manifest(source), set[str]()
    while True:
        names = committed_files(source, manifest)
        for name in names - copied:
            with suppress(FileNotFoundError):  # Then the manifest has changed too.
                shutil.copyfile(source / name, target / name)
                copied.add(name)
        if (latest := read_manifest(source)) == manifest:
            break
        manifest = latest
    for name in copied - names:
        (target / name).unlink()
    (target / MANIFEST).write_bytes(manifest)
    (target / MANAGED_FILES).write_bytes(orjson.dumps([MANIFEST, *sorted(names)]))


def committed_files(folder: Path, manifest: bytes) -> set[str]:
    deletions = {
        segment["segment_id"].replace("-", ""): str((segment["deletes"] or {}).get("opstamp"))
        for segment in orjson.loads(manifest)["segments"]
    }
    files = filter(None, (_SEGMENT_FILE.fullmatch(path.name) for path in folder.iterdir()))
    return {
        file[0]
        for file in files
        if file["segment"] in deletions and file["opstamp"] in (None, deletions[file["segment"]])
    }
