"""Making an index as private as the sources that it copies."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from gistdex.errors import StorageError
from gistdex.ingest.scanning import Scan
from gistdex.progress import notices


def match_privacy(index: Path, new: Iterable[Scan]) -> None:
    """Close the index's folder to whoever may not read all the files of these new sources."""
    if os.name == "nt":  # There, a folder inherits its access list, and has no mode.
        return
    own = index.stat()
    mode = stat.S_IMODE(own.st_mode)
    for scan in new:
        for status in _statuses(scan):
            if not status.st_mode & stat.S_IROTH:
                is_for_group = status.st_mode & stat.S_IRGRP and status.st_gid == own.st_gid
                mode &= ~(stat.S_IRWXO if is_for_group else stat.S_IRWXO | stat.S_IRWXG)
        if mode != stat.S_IMODE(own.st_mode):
            _close(index, mode, scan.location)
            own = index.stat()


def _statuses(scan: Scan) -> Iterable[os.stat_result]:
    """Those of the files, and of the source's folders that they are in."""
    yield from scan.listing.files.values()
    if scan.source.is_folder:
        folders = {path.rpartition("/")[0] for path in scan.listing.files}
        for folder in {above for path in folders for above in (Path(path), *Path(path).parents)}:
            if (path := scan.location / folder).exists():
                yield path.stat()


def _close(index: Path, mode: int, source: str) -> None:
    try:
        index.chmod(mode)
    except PermissionError:
        # Whoever else may write to the index shares it with its owner and its group on purpose.
        if not index.stat().st_mode & stat.S_IRWXO:
            return
        raise StorageError(
            f"{source} is private, and anyone can read {index}: "
            "have its owner run chmod o-rwx on it"
        ) from None
    notices.info("%s is private, so the index is too; chmod on its folder opens it again", source)
