"""The words that a model has put close to a word."""

from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import chunks, unit_rows
from gistdex.errors import NotFoundError
from gistdex.models.contract import Encoder
from gistdex.query.lexicon import Lexicon
from gistdex.store.model import TrainedModel
from gistdex.text.analyzer import Analyzer

_MOST_RELATED, _LEAST_COSINE = 3, 0.15
_RESERVES = 200
_MOST_COUNTED = 2_000
"""Under a filter, each of the model's terms takes a count to find out whether it is visible."""


class Neighbour(NamedTuple):
    term: str
    word: str
    cosine: float


def related_words(visible: Lexicon, word: str, k: int) -> list[tuple[str, float]]:
    """Words as the collection spells them, closest first.

    A score is a cosine times df / (df + 2), since a rare word is close to whatever stood beside it.
    """
    reader = visible.reader
    if not reader.learned:
        raise NotFoundError("the index has no model yet: run gistdex learn")
    terms = reader.analyzer.terms(word)
    is_hidden = visible.filter and not visible.frequencies(terms)
    if is_hidden or centre_of(reader.learned.encoder, terms) is None:
        raise NotFoundError(
            f"the model does not know {word!r}: try a word that several documents use"
        )
    nearest = islice(_nearest(visible, terms, k + _RESERVES), max(k, 0) + _RESERVES)
    scores = {term: cosine * df / (df + 2) for term, cosine, df in nearest}
    best = nlargest(k, scores, key=scores.__getitem__)
    spelled = visible.spelled(best)
    return [(spelled[term], scores[term]) for term in best if term in spelled]


def nearest_terms(visible: Lexicon, terms: Sequence[str], k: int) -> list[Neighbour]:
    """Other terms, closest first. There are none if no model knows any of these."""
    cosines = {term: cosine for term, cosine, _ in islice(_nearest(visible, terms, 2 * k + 1), k)}
    spelled = visible.spelled(cosines)
    return [Neighbour(t, spelled[t], cosine) for t, cosine in cosines.items() if t in spelled]


def _nearest(
    visible: Lexicon, terms: Sequence[str], batch: int
) -> Iterator[tuple[str, float, int]]:
    """Visible terms, nearest first, each with its cosine and df."""
    learned = visible.reader.learned
    if not learned or (centre := centre_of(learned.encoder, terms)) is None:
        return
    vocabulary, vectors = learned.encoder.vocabulary, learned.encoder.word_vectors()
    cosines = vectors @ centre / (np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) + 1e-20)
    order = np.argsort(-cosines, kind="stable")
    order = order[~np.isin(order, vocabulary.columns(terms))]
    for part in chunks(order[:_MOST_COUNTED] if visible.filter else order, max(batch, 1)):
        others = [vocabulary.terms[column] for column in part]
        df = visible.frequencies(others)
        for term, cosine in zip(others, cosines[part].tolist(), strict=True):
            if term in df:
                yield term, cosine, df[term]


def related_in(
    text: str, terms: Sequence[str], encoder: Encoder, analyzer: Analyzer
) -> list[Neighbour]:
    """The other words of a text that do most to tie it to these terms."""
    if (centre := centre_of(encoder, terms)) is None:
        return []
    spellings = {token.term: token.word for token in reversed(analyzer.tokens(text))}
    columns, _ = encoder.vocabulary.bag(sorted(spellings.keys() - set(terms)))
    cosines = unit_rows(encoder.vectors_at(columns)) @ centre
    closest = [i for i in np.argsort(-cosines)[:_MOST_RELATED] if cosines[i] > _LEAST_COSINE]
    found = [(encoder.vocabulary.terms[columns[i]], float(cosines[i])) for i in closest]
    return [Neighbour(term, spellings[term], cosine) for term, cosine in found]


def centre_of(encoder: Encoder, terms: Sequence[str]) -> np.ndarray | None:
    columns, _ = encoder.vocabulary.bag(terms)
    if not len(columns):
        return None
    return unit_rows(encoder.vocabulary.idf[columns] @ unit_rows(encoder.vectors_at(columns)))


def cosines_with(
    learned: TrainedModel | None, terms: Sequence[str], context: Sequence[str]
) -> list[float]:
    """How well each term suits the context. It is 0 where the model does not know either."""
    if not learned or (centre := centre_of(learned.encoder, context)) is None:
        return [0.0] * len(terms)
    columns = learned.encoder.vocabulary.columns(terms)
    return (unit_rows(learned.encoder.vectors_at(columns)) @ centre * (columns >= 0)).tolist()
