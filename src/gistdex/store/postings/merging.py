"""Keeping the segments of postings few, as documents arrive."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from gistdex.files import is_draft
from gistdex.store.postings import files
from gistdex.store.postings.index import MOST_ROWS, MOST_TOKENS, Postings, inverted, saved_segments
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
        Postings.of(snapshot)
        saved = saved_segments(snapshot)
        merged = saved[-1:]
        for segment in reversed(saved[:-1]):
            size = sum(len(one.postings) for one in merged)
            rows = snapshot.totals.last_row - segment.first_row
            fits = 2 * (size + len(segment.postings)) < MOST_TOKENS and rows < MOST_ROWS
            if not fits or len(segment.postings) > _RATIO * size:
                break
            merged.append(segment)
        if len(merged) > 1:
            list(inverted(snapshot, merged[-1].first_row))
        with suppress(OSError):  # What is left behind is removed after a later write.
            _remove_unused(snapshot)


def _remove_unused(snapshot: Snapshot) -> None:
    folder = files.postings_folder(snapshot)
    for other in folder.parent.glob("postings-*"):
        if other.name < folder.name:
            shutil.rmtree(other)
    used = {(segment.first_row, segment.end_row) for segment in saved_segments(snapshot)}
    for file in files.segment_files(snapshot):
        is_used = (file.first_row, file.end_row) in used and file.is_true_of(snapshot)
        if not is_used and file.commit <= snapshot.totals.commit:
            file.path.unlink()
    for draft in filter(_is_abandoned, folder.iterdir()):
        draft.unlink()


def _is_abandoned(path: Path) -> bool:
    return is_draft(path) and path.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS
