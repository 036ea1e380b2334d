"""The words that a model has put close to a word."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from gistdex.arrays import chunks, unit_rows
from gistdex.errors import NotFoundError
from gistdex.models.contract import Encoder
from gistdex.retrieval.reader import IndexReader
from gistdex.text.analyzer import Analyzer

_MOST_RELATED, _LEAST_COSINE = 3, 0.15
_RESERVES = 200


class Neighbour(NamedTuple):
    term: str
    word: str
    cosine: float


def related_words(reader: IndexReader, word: str, k: int) -> list[tuple[str, float]]:
    """Words as the collection spells them, closest first.

    A score is a cosine times df / (df + 2), since a rare word is close to whatever stood beside it.
    """
    if not reader.learned:
        raise NotFoundError("the index has no model yet: run gistdex learn")
    terms = reader.analyzer.terms(word)
    if centre_of(reader.learned.encoder, terms) is None:
        raise NotFoundError(
            f"the model does not know {word!r}: try a word that several documents use"
        )
    nearest = nearest_terms(reader, terms, k + _RESERVES)
    held = reader.statistics(near.term for near in nearest).terms
    scores = {n.word: n.cosine * held[n.term].df / (held[n.term].df + 2) for n in nearest}
    return nlargest(k, scores.items(), key=itemgetter(1))


def nearest_terms(reader: IndexReader, terms: Sequence[str], k: int) -> list[Neighbour]:
    """Other terms, closest first. There are none if no model knows any of these."""
    if not reader.learned or (centre := centre_of(reader.learned.encoder, terms)) is None:
        return []
    vocabulary, vectors = reader.learned.encoder.vocabulary, reader.learned.encoder.word_vectors()
    cosines = vectors @ centre / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-20)

    def spelled() -> Iterator[Neighbour]:
        # A model that was learned elsewhere knows terms for which this index has no spelling.
        order = np.argsort(-cosines, kind="stable")
        for part in chunks(order[~np.isin(order, vocabulary.columns(terms))], 2 * k + 1):
            others = [vocabulary.terms[column] for column in part]
            held = reader.statistics(others).terms
            for term, cosine in zip(others, cosines[part].tolist(), strict=True):
                if term in held:
                    yield Neighbour(term, held[term].word, cosine)

    return list(islice(spelled(), max(k, 0)))


def related_in(
    text: str, terms: Sequence[str], encoder: Encoder, analyzer: Analyzer
) -> list[Neighbour]:
    """The other words of a text that do most to tie it to these terms."""
    if (centre := centre_of(encoder, terms)) is None:
        return []
    spellings = {token.term: token.word for token in reversed(analyzer.tokens(text))}
    columns, _ = encoder.vocabulary.bag(sorted(spellings.keys() - set(terms)))
    cosines = unit_rows(encoder.word_vectors()[columns]) @ centre
    closest = [i for i in np.argsort(-cosines)[:_MOST_RELATED] if cosines[i] > _LEAST_COSINE]
    found = [(encoder.vocabulary.terms[columns[i]], float(cosines[i])) for i in closest]
    return [Neighbour(term, spellings[term], cosine) for term, cosine in found]


def centre_of(encoder: Encoder, terms: Sequence[str]) -> np.ndarray | None:
    columns, _ = encoder.vocabulary.bag(terms)
    if not len(columns):
        return None
    return unit_rows(encoder.vocabulary.idf[columns] @ unit_rows(encoder.word_vectors()[columns]))
