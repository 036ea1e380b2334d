"""For each word, the few others that count as a partial match for it."""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex.models.contract import Encoder

PER_WORD = 5
NEIGHBOUR_WEIGHT, KIN_WEIGHT = 0.15, 0.6
_SHORTEST_STEM, _LEAST_KIN_COSINE = 4, 0.1
_MOST_COMPARED, _TILE = 16_000, 1_024


@dataclass(frozen=True, eq=False)
class NearWords:
    """Each word's near words and their weights: (vocabulary, `PER_WORD`), with 0 where unused.

    A word's neighbours are those with the closest vectors. Its kin start with it, or it with them,
    as "magnet" and "magnetosphere", and the model must agree that they are related.
    """

    columns: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder) -> Self:
        vectors = unit_rows(encoder.word_vectors()).astype(np.float32)
        idf = np.maximum(encoder.vocabulary.idf, 1e-6)
        words, others, cosines = _neighbours(vectors, idf)
        kin = _kin(list(encoder.vocabulary.terms))
        kin = kin[:, np.einsum("ij,ij->i", vectors[kin[0]], vectors[kin[1]]) > _LEAST_KIN_COSINE]
        words, others = np.concatenate([kin, kin[::-1], [words, others]], axis=1)
        weights = np.concatenate([np.full(kin.size, KIN_WEIGHT), NEIGHBOUR_WEIGHT * cosines])
        # A common word is weak evidence for a rare one.
        weights *= np.minimum(1, idf[others] / idf[words])

        _, distinct = np.unique(words * len(idf) + others, return_index=True)
        order = distinct[np.lexsort((-weights[distinct], words[distinct]))]
        places = np.arange(len(order)) - words[order].searchsorted(words[order])
        order, places = order[places < PER_WORD], places[places < PER_WORD]
        shape = len(idf), PER_WORD
        near = cls(np.zeros(shape, np.int32), np.zeros(shape, np.float32))
        near.columns[words[order], places] = others[order]
        near.weights[words[order], places] = weights[order]
        return near


def _neighbours(vectors: np.ndarray, idf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Pairs of a word and a close one, and their cosines. The cost is quadratic, hence a cap."""
    from gistdex.models import kernels

    compared = np.argsort(idf, kind="stable")[:_MOST_COMPARED]
    table = vectors[compared]
    nearest = kernels.Nearest(len(table), 2 * PER_WORD)
    for top, left in combinations_with_replacement(range(0, len(table), _TILE), 2):
        nearest.offer(table[top : top + _TILE] @ table[left : left + _TILE].T, top, left)
    cosines, found = np.asarray(nearest.products), np.asarray(nearest.others)
    kept = (cosines > 0) & (found != np.arange(len(found))[:, None])
    return compared[kept.nonzero()[0]], compared[found[kept]], cosines[kept]


def _kin(terms: list[str]) -> np.ndarray:
    """(2, pairs): a term, and a longer one that starts with it."""
    columns = {term: column for column, term in enumerate(terms) if term.isalpha()}
    pairs = [
        (columns[term[:end]], column)
        for term, column in columns.items()
        for end in range(_SHORTEST_STEM, min(len(term), 32))
        if term[:end] in columns
    ]
    return np.array(pairs, np.int64).reshape(-1, 2).T
