"""Making an index as private as the sources that it copies."""

import os
import stat
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gistdex._util.progress import notices
from gistdex.errors import StorageError
from gistdex.ingest.plan import Plan
from gistdex.ingest.scanning import Scan


def match_privacy(index: Path, plan: Plan, scans: Iterable[Scan]) -> None:
    """Close the index's folder to whoever may not read all the files of these sources.

    That is done once for each source, so that the owner can open the index again.
    """
    if os.name == "nt":  # There, a folder inherits its access list, and has no mode.
        return
    group, around_index = index.stat().st_gid, set(index.resolve().parents)
    for scan in scans:
        if not (scan.source.path and (source := plan.sources.get(scan.source.name))):
            continue
        denied = 0
        for status, bit in _needed_access(scan, around_index):
            if not status.st_mode & bit:
                is_for_group = status.st_mode & bit << 3 and status.st_gid == group
                denied |= stat.S_IRWXO if is_for_group else stat.S_IRWXO | stat.S_IRWXG
        if (mode := stat.S_IMODE(index.stat().st_mode)) & denied & ~source.denied:
            _close(index, mode & ~denied, scan.location)
        plan.sources[source.name] = replace(source, denied=source.denied | denied)


def _needed_access(scan: Scan, around_index: set[Path]) -> Iterable[tuple[os.stat_result, int]]:
    """The source's files and the folders above them, each with the bit that lets others in."""
    yield from ((status, stat.S_IROTH) for status in scan.listing.files.values())
    root = Path(scan.location).resolve()
    inner = {Path(folder) for folder in {path.rpartition("/")[0] for path in scan.listing.files}}
    folders = {root / above: stat.S_IROTH for path in inner for above in (path, *path.parents)}
    folders |= dict.fromkeys(set(root.parents) - around_index, stat.S_IXOTH)
    yield from ((folder.stat(), bit) for folder, bit in folders.items() if folder.exists())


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
