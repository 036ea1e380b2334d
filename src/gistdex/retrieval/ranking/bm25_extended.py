"""BM25, read more closely. This is the lexical half of the default hybrid score.

    n(t)  = sum over the occurrences of t or of a word near it: nearness x prominence
    score = sum_t weight(t) idf(t) burstiness(t) (n(t) / (n(t) + K) + PRESENCE min(n(t), 1))
            + PAIRS x the BM25 of the query's word pairs, where they stand side by side

K is BM25's saturation for the text's length. A word is prominent near the start of a text, and
more so in its title. A bursty term, which comes again once it has come, is more likely a subject.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise, repeat
from typing import Self

import numpy as np

from gistdex.arrays import pair_counts
from gistdex.models.near import PER_WORD, Near
from gistdex.retrieval.ranking.idf import bm25l_idf
from gistdex.retrieval.ranking.lexical import K1, Matches, QueryTerms, Texts
from gistdex.retrieval.ranking.parameters import Parameters
from gistdex.store.sqlite.lexicon import Term

MOST_TERMS = 128


@dataclass(frozen=True)
class ExtendedQuery:
    words: QueryTerms
    """The query's terms and, with no weight, those near them."""
    stand_ins: np.ndarray
    """(terms, 1 + PER_WORD): the positions in `words` of each term and of those near it."""
    nearness: np.ndarray
    """In the same shape."""
    term_weights: np.ndarray
    """By term: weight x idf x burstiness."""
    pairs: Mapping[int, float]
    """By first x len(words) + second, the worth of finding two words side by side."""
    parameters: Parameters

    @classmethod
    def of(
        cls,
        order: Sequence[str],
        weights: Mapping[str, float],
        near: Near,
        counted: Mapping[str, Term],
        held: Mapping[str, Term],
        documents: int,
        parameters: Parameters,
    ) -> Self:
        """`counted` has the collection's counts of the query's terms, and `held` a shard's ids."""
        idf = {t: bm25l_idf(counted[t].df, documents) for t in weights}
        term_weights = {
            t: weight * idf[t] * (counted[t].cf / counted[t].df) ** parameters.burstiness
            for t, weight in weights.items()
        }
        terms = nlargest(MOST_TERMS, term_weights, key=term_weights.__getitem__)
        names = sorted(held, key=held.__getitem__)
        places = {name: place for place, name in enumerate(names)}

        stand_ins, nearness = [], []
        for term in terms:
            own = [pair for pair in [(term, 1.0), *near.get(term, ())] if pair[0] in places]
            padding = [0] * (1 + PER_WORD - len(own))
            stand_ins.append([places[name] for name, _ in own] + padding)
            nearness.append([weight for _, weight in own] + padding)
        pairs = {
            places[a] * len(names) + places[b]: parameters.pairs * (idf[a] + idf[b]) / 2
            for a, b in pairwise(order)
            if a != b and a in idf and b in idf and a in places and b in places
        }
        columns = np.array(
            [(weights[t], counted[t].df, counted[t].cf) if t in idf else (0, 1, 1) for t in names]
        )
        words = QueryTerms(np.array([held[name].id for name in names], np.int32), *columns.T)
        by_term = np.array([term_weights[term] for term in terms])
        return cls(words, np.array(stand_ins), np.array(nearness), by_term, pairs, parameters)


def extended_scores(query: ExtendedQuery, matches: Matches) -> np.ndarray:
    """`matches` are those of `query.words`."""
    texts, owners, width = matches.texts, matches.owners, len(query.words.ids)
    b = query.parameters.length_normalisation
    saturation = K1 * (1 - b) + K1 * b / texts.mean_length * texts.lengths
    cells = matches.terms * len(texts) + owners
    prominence = _prominence(
        matches.places - texts.offsets[owners], owners, texts, query.parameters
    )
    by_word = np.bincount(cells, prominence, width * len(texts)).reshape(width, -1)
    # Unlike a matrix product, these sums give equal texts exactly equal scores.
    n = (by_word[query.stand_ins] * query.nearness[:, :, None]).sum(axis=1)
    strengths = n / (n + saturation) + query.parameters.presence * np.minimum(n, 1)
    scores = (strengths * query.term_weights[:, None]).sum(axis=0)
    return scores + _pair_scores(query, matches, saturation) if query.pairs else scores


def _prominence(places: np.ndarray, owners: np.ndarray, texts: Texts, p: Parameters) -> np.ndarray:
    in_title = texts.title_lengths is not None and places < texts.title_lengths[owners]
    return 1 + p.opening * p.opening_words / (p.opening_words + places) + p.title * in_title


def _pair_scores(query: ExtendedQuery, matches: Matches, saturation: np.ndarray) -> np.ndarray:
    places, owners, words = matches.places, matches.owners, matches.terms
    firsts = ((places[1:] - places[:-1] == 1) & (owners[1:] == owners[:-1])).nonzero()[0]
    pairs = words[firsts] * len(query.words.ids) + words[firsts + 1]
    owners, pairs, tf = pair_counts((owners[firsts] << 32) | pairs)
    term_weights = np.fromiter(map(query.pairs.get, pairs.tolist(), repeat(0.0)), float, len(pairs))
    return matches.by_text(owners, term_weights * tf / (tf + saturation[owners]))
