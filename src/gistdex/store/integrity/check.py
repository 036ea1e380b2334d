"""Checking what the user gave against its digests, and what is derived against what they gave."""

from collections.abc import Iterator

import numpy as np

from gistdex.arrays import chunks
from gistdex.errors import StorageError
from gistdex.progress import Progress
from gistdex.store import generations, permissions, witness
from gistdex.store.integrity.checksums import damaged_model_files
from gistdex.store.integrity.losses import recorded_losses
from gistdex.store.integrity.salvage import altered_documents, salvaged_ids
from gistdex.store.model import TrainedModel
from gistdex.store.postings.files import damaged_segments, postings_folder
from gistdex.store.postings.index import saved_segments
from gistdex.store.postings.segment import NO_DOCUMENT
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import database
from gistdex.store.store import Store
from gistdex.store.vectors.encoding import encoded_blocks
from gistdex.store.vectors.sparse_index import posting_problems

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
            derived = _derived_problems(store, progress)
            after = database.state(connection)
            # A writer that switches generations sweeps away the files that were being checked.
            if not derived or (before.keywords, before.model) == (after.keywords, after.model):
                return altered + derived


def _derived_problems(store: Store, progress: Progress) -> list[str]:
    try:
        with store.read() as snapshot:
            # A library may do anything with a damaged file, so none is read further.
            found = list(_damage(snapshot)) or list(_disagreements(snapshot, progress))
    except StorageError as error:
        return [str(error)]
    except (ValueError, IndexError, OSError) as error:
        found = [str(error)]
    return [f"{problem}: {_REMEDY}" for problem in found]


def _damage(snapshot: Snapshot) -> Iterator[str]:
    if witness.is_damaged(keywords := postings_folder(snapshot)):
        yield f"{keywords / witness.FILE_NAME} is damaged"
    yield from damaged_segments(snapshot)
    if snapshot.learned:
        yield from damaged_model_files(
            generations.model_folder(snapshot.folder, snapshot.state.model)
        )


def _disagreements(snapshot: Snapshot, progress: Progress) -> Iterator[str]:
    live = snapshot.rows.live()
    if len(live) != snapshot.totals.documents:
        yield f"{len(live):,} documents are stored, but {snapshot.totals.documents:,} are counted"
    df = np.zeros(snapshot.lexicon.last_id() + 1, np.int64)
    indexed, wrong = np.concatenate([[0], *(one.lengths for one in saved_segments(snapshot))]), 0
    for analyses in map(snapshot.rows.analyses, chunks(live)):
        np.add.at(df, analyses.term_counts()[1], 1)
        own = indexed[analyses.rows[analyses.rows < len(indexed)]]
        wrong += int((own != analyses.lengths[: len(own)].clip(0, NO_DOCUMENT - 1)).sum())
    if wrong:
        yield f"the keyword index and the store disagree on {wrong:,} documents"
    used = np.flatnonzero(df)
    if not np.array_equal(df[used], snapshot.lexicon.document_frequencies(used)):
        yield "the counts of words are not those of the documents"
    if snapshot.learned:
        yield from _code_problems(snapshot, snapshot.learned, live, progress)


def _code_problems(
    snapshot: Snapshot, learned: TrainedModel, live: np.ndarray, progress: Progress
) -> Iterator[str]:
    code_store = snapshot.code_store
    mask, done, sound = np.isin(code_store.rows, live), 0, True
    stored_keys, stored_codes = code_store.keys[mask], code_store.codes[mask]
    for keys, codes in encoded_blocks(snapshot.rows, live, learned, progress):
        part = slice(done, done := done + len(keys))
        sound = sound and np.array_equal(keys, stored_keys[part])
        sound = sound and codes.shape == stored_codes[part].shape
        sound = sound and learned.codec.same(codes, stored_codes[part])
    if not sound or done != len(stored_keys):
        yield "the stored codes are not those that the model gives"
    generation = generations.model_folder(snapshot.folder, snapshot.state.model)
    yield from posting_problems(generation, learned.codec, code_store.codes)
