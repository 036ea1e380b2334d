"""Keeping a large index's codes grouped on disk, so that no search has to group them."""

import shutil
from contextlib import suppress
from pathlib import Path

from gistdex.codes import ivf
from gistdex.errors import LockedError
from gistdex.files import replacing
from gistdex.progress import Progress, notices
from gistdex.store.store import Store
from gistdex.store.vectors.code_store import count_codes, covers, ivf_folder, saved_ivf_files


def update_ivf(store: Store, progress: Progress) -> None:
    """Group the codes if they are many, and have grown by an eighth. Writers can go on meanwhile.

    Within a model's generation codes are only appended, so the lists stay true of the first ones.
    """
    with store.read() as snapshot:
        folder = ivf_folder(store.folder, snapshot.state.model)
        for other in folder.parent.glob("lists-*"):
            if other.name < folder.name:
                shutil.rmtree(other, ignore_errors=True)
        binary = snapshot.learned and snapshot.learned.codec.is_binary
        if not binary or snapshot.totals.passages < ivf.FEWEST_CODES:
            return
        with store.connection() as connection:
            if covers(max(saved_ivf_files(folder), default=0), count_codes(connection)):
                return
        codes = snapshot.code_store.codes
    try:
        _replace(folder, ivf.IVFScan.build(codes, progress))
    except OSError as error:
        notices.warning("cannot write %s (%s), so searches read every code", folder, error.strerror)
        return
    # Readers look for lists at each new revision. Another writer's will do as well as this one.
    with suppress(LockedError), store.write() as batch:
        batch.put_entry("grouped codes", "", len(codes))


def _replace(folder: Path, scan: ivf.IVFScan) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    earlier, path = list(folder.iterdir()), folder / f"{len(scan)}.lists"
    with replacing(path) as draft:
        scan.save(draft)
    for old in set(earlier) - {path}:
        old.unlink(missing_ok=True)
