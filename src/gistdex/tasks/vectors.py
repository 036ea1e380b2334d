"""The model's vectors of indexed documents, for other tools to use."""

from collections.abc import Sequence

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.errors import NotFoundError
from gistdex.store.reader import Reader


def document_vectors(reader: Reader, ids: Sequence[str] | None, progress: Progress) -> np.ndarray:
    """Encoded afresh from the stored terms, so they are exact where the codes are rounded."""
    if not (learned := reader.learned):
        raise NotFoundError("the index has no model yet: run gistdex learn")
    rows = np.asarray(reader.rows() if ids is None else reader.require(ids), np.int64)
    vectors = np.zeros((len(rows), len(learned.centre)), np.float32)
    for part in chunks(np.arange(len(rows))):
        found = reader.corpus(rows[part].tolist(), in_context=True)
        sums = np.add.reduceat(learned.encoder.encode(found.passages), found.firsts[:-1])
        vectors[part] = sums / np.diff(found.firsts)[:, None]
        progress("Encoding", int(part[-1]) + 1, len(rows))
    return vectors
