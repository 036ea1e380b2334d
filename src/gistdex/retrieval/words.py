"""The words that a model has put close to a word."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gistdex.errors import NotFoundError
from gistdex.retrieval.shard import Shard
from gistdex.store.rows import chunks


def related_words(shard: Shard, word: str, k: int) -> list[tuple[str, float]]:
    """Words as the collection spells them, with their cosines, closest first."""
    if not shard.learned:
        raise NotFoundError("the index has no model yet: run gistdex learn")
    encoder = shard.learned.encoder
    columns, _ = encoder.vocabulary.bag(shard.analyzer.terms(word))
    if not len(columns):
        raise NotFoundError(
            f"the model does not know {word!r}: try a word that several documents use"
        )
    vectors = encoder.word_vectors()
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-20
    centre = (vectors[columns] / norms[columns, None]).sum(axis=0)
    cosines = vectors @ centre / (norms * np.linalg.norm(centre) + 1e-20)

    def spelled() -> Iterator[tuple[str, float]]:
        # A model that was learned elsewhere knows terms for which this index has no spelling.
        order = np.argsort(-cosines, kind="stable")
        for part in chunks(order[~np.isin(order, columns)], 2 * k + 1):
            terms = [encoder.vocabulary.terms[column] for column in part]
            held = shard.statistics(terms).terms
            for term, cosine in zip(terms, cosines[part].tolist(), strict=True):
                if term in held:
                    yield held[term].word, cosine

    return list(islice(spelled(), max(k, 0)))
