"""A look inside the model: its topics by their top words, and its vectors of the documents."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.errors import NotFoundError, UsageError
from gistdex.models.comparison.bags import TopicEncoder
from gistdex.query.lexicon import Lexicon
from gistdex.store.reader import Reader


def top_words(reader: Reader, k: int) -> list[list[str]]:
    """For each topic or unit, in the model's order, `k` words as the collection spells them."""
    if k < 0:
        raise UsageError(f"k cannot be negative, and it is {k}")
    if not reader.learned:
        raise NotFoundError("the index has no model yet: run gistdex learn")
    encoder = reader.learned.encoder
    terms, idf = encoder.vocabulary.terms, encoder.vocabulary.idf
    # By weight alone, a topic would show the commonest words, and a unit the rarest.
    word_weights = idf if isinstance(encoder, TopicEncoder) else idf * np.exp(-idf / 2)

    def spelled(weights: np.ndarray) -> Iterator[str]:
        # A model that was learned elsewhere knows terms for which this index has no spelling.
        for part in chunks(np.argsort(-weights * word_weights, kind="stable"), 2 * k + 1):
            wanted = [terms[column] for column in part if weights[column] > 0]
            yield from Lexicon(reader).spelled(wanted).values()

    return [list(islice(spelled(weights), k)) for weights in encoder.unit_weights()]


def document_vectors(reader: Reader, ids: Sequence[str] | None, progress: Progress) -> np.ndarray:
    """The documents' vectors, encoded afresh so that they are exact where the codes are rounded."""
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
