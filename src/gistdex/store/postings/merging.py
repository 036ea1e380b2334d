"""Keeping the segments few, as documents arrive."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from gistdex.files import is_draft
from gistdex.store import witness
from gistdex.store.generations import cache_folder
from gistdex.store.postings import files
from gistdex.store.postings.index import KeywordIndex, saved_segments
from gistdex.store.postings.inversion import MOST_ROWS, MOST_TERMS, inverted
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store

_RATIO = 2
_ABANDONED_AFTER_SECONDS = 3_600


def update_postings(store: Store) -> None:
    """Invert the new rows, and merge the last segments until each is much larger than the next.

    So a document is inverted a logarithmic number of times. It needs no lock, since any chain of
    segments gives the same answers.
    """
    with store.read() as snapshot:
        KeywordIndex.of(snapshot)
        saved = saved_segments(snapshot)
        merged = saved[-1:]
        for segment in reversed(saved[:-1]):
            size = sum(one.size for one in merged)
            rows = snapshot.totals.last_row - segment.first_row
            fits = 2 * (size + segment.size) < MOST_TERMS and rows < MOST_ROWS
            if not fits or segment.size > _RATIO * size:
                break
            merged.append(segment)
        if len(merged) > 1:
            list(inverted(snapshot, merged[-1].first_row))
        with suppress(OSError):  # What is left behind is removed after a later write.
            _remove_unused(snapshot)
            if snapshot.format >= 3:  # Until then, an earlier release can open the index.
                _remove_litter(snapshot)


def _remove_unused(snapshot: Snapshot) -> None:
    used = {(segment.first_row, segment.end_row) for segment in saved_segments(snapshot)}
    for file in files.segment_files(snapshot):
        is_used = (file.first_row, file.end_row) in used and file.is_true_of(snapshot)
        if not is_used and file.commit <= snapshot.totals.commit:
            file.path.unlink()


def _remove_litter(snapshot: Snapshot) -> None:
    for path in filter(_is_litter, files.postings_folder(snapshot).iterdir()):
        path.unlink()
    for earlier in cache_folder(snapshot.folder).glob("postings-*"):  # Format 2 kept them there.
        shutil.rmtree(earlier)


def _is_litter(path: Path) -> bool:
    """An abandoned draft, or a file of an earlier format's keyword index."""
    if is_draft(path):
        return path.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS
    return path.suffix != files.SUFFIX and path.name != witness.FILE_NAME
