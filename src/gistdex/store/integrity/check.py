"""Checking what the user gave against its digests, and what is derived against its checksums."""

from collections.abc import Iterator

from gistdex._util.progress import Progress
from gistdex.errors import DamagedError, StorageError
from gistdex.store import derived, permissions
from gistdex.store.integrity.losses import recorded_losses
from gistdex.store.integrity.salvage import altered_documents, salvaged_ids
from gistdex.store.reader import Reader
from gistdex.store.segments import file_names
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import database
from gistdex.store.store import Store

_REMEDY = "run gistdex check --repair"


def problems(store: Store, progress: Progress) -> list[str]:
    """A message for each fault, with its remedy. Writers can go on meanwhile."""
    with store.connection() as connection:
        permissions.require_readable(store.folder)
        if damage := database.damage(connection):
            return [damage]
        altered = recorded_losses(connection) + [
            f"the document {id!r} is not as it was stored: {_REMEDY}, then index it again"
            for _, id in altered_documents(connection)
        ]
        altered += [
            f"the document {id!r} was damaged, and only part of it is left: index it again"
            for id in salvaged_ids(connection)
        ]
        while True:
            before = database.state(connection)
            try:
                with store.read() as snapshot:
                    found = [*_damage(store, snapshot, progress)] or [*_disagreements(snapshot)]
            except StorageError as error:
                found = [str(error)]
            # A writer sweeps away the files that it has replaced.
            if not found or database.state(connection) == before:
                return altered + found


def _damage(store: Store, snapshot: Snapshot, progress: Progress) -> Iterator[str]:
    """The files are opened afresh, so that the disk is checked, and not this process's memory."""
    if derived.witnessed(store.files) is None:
        yield str(DamagedError.of(store.files / derived.WITNESS))
    names = file_names(snapshot.connection, snapshot.state)
    for done, name in enumerate(names):
        progress("Checking", done, len(names))
        try:
            derived.open_file(store.files / name)[0].verify()
        except FileNotFoundError:
            if not store.read_only:  # Or else it may not have been built since a migration.
                yield f"{store.files / name} is missing: {_REMEDY}"
        except DamagedError as error:
            yield str(error)


def _disagreements(snapshot: Snapshot) -> Iterator[str]:
    live, counted = snapshot.rows.live(), snapshot.state.documents
    if len(live) != counted:
        yield f"{len(live):,} documents are stored, but {counted:,} are counted: {_REMEDY}"
    stored = set(zip(snapshot.rows.ids(live), live.tolist(), strict=True))
    indexed = {(id, row) for _, id, row in Reader.of(snapshot, [snapshot], None).select(None)}
    if wrong := len(stored ^ indexed):
        yield f"the segments and the store disagree on {wrong:,} documents: {_REMEDY}"
