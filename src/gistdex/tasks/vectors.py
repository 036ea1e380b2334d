"""The model's vectors of indexed documents, for other tools to use."""

from collections.abc import Sequence

import numpy as np

from gistdex.arrays import chunks, offsets_of
from gistdex.errors import NotFoundError
from gistdex.progress import Progress
from gistdex.store.snapshot import Snapshot


def document_vectors(
    snapshots: Sequence[Snapshot], ids: Sequence[str] | None, progress: Progress
) -> np.ndarray:
    """Encoded afresh from the stored terms, so they are exact where the codes are rounded."""
    if not (learned := snapshots[0].learned):
        raise NotFoundError("the index has no model yet: run gistdex learn")
    wanted = _everything(snapshots) if ids is None else _located(snapshots, ids)
    count, done = sum(len(rows) for rows, _ in wanted), 0
    dimensions = len(learned.centre)
    vectors = np.zeros((count, dimensions), np.float32)
    for snapshot, (rows, places) in zip(snapshots, wanted, strict=True):
        for part in chunks(np.arange(len(rows))):
            analyses = snapshot.rows.analyses(rows[part])
            passages = learned.encoder.encode(snapshot.rows.corpus_of(analyses, in_context=True))
            sums = np.add.reduceat(passages, offsets_of(analyses.passage_counts)[:-1])
            vectors[places[part]] = sums / analyses.passage_counts[:, None]
            progress("Encoding", done := done + len(part), count)
    return vectors


def _everything(snapshots: Sequence[Snapshot]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each snapshot, its documents' rows and their places in the result."""
    rows = [snapshot.rows.live() for snapshot in snapshots]
    starts = offsets_of(np.array([len(own) for own in rows]))
    return [(own, start + np.arange(len(own))) for own, start in zip(rows, starts, strict=False)]


def _located(
    snapshots: Sequence[Snapshot], ids: Sequence[str]
) -> list[tuple[np.ndarray, np.ndarray]]:
    rows = np.array([[one.rows.find(id) or 0 for id in ids] for one in snapshots], np.int64)
    if len(unknown := np.flatnonzero(~rows.any(axis=0))):
        snapshots[0].rows.require([ids[unknown[0]]])  # Raises the usual error.
    return [(own[own > 0], np.flatnonzero(own)) for own in rows]
