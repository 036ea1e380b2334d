"""BM25, read more closely. This is the lexical half of the default hybrid score.

    n(t)  = sum over the occurrences of t or of a word near it: nearness x prominence
    score = sum_t weight(t) idf(t) burstiness(t) (n(t) / (n(t) + K) + PRESENCE min(n(t), 1))
            + PAIRS x the BM25 of the query's word pairs, where they stand side by side

K is BM25's saturation for the text's length. A word is prominent near the start of a text, and
more so in its title. A bursty term, which comes again once it has come, is more likely a subject.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from gistdex.retrieval.lexical import K1, Matches, QueryTerms, Texts, bm25_idf
from gistdex.store.lexicon import Term

OPENING, OPENING_WORDS, TITLE = 2.0, 10, 2.0
PRESENCE, BURSTINESS, PAIRS = 0.2, 0.3, 0.2
B = 0.7
MOST_TERMS = 256

Near = Mapping[str, tuple[str, float]]
"""For a term that is not in the query: the query's term that it stands in for, and how well."""


@dataclass(frozen=True)
class CloseQuery:
    words: QueryTerms
    """The query's terms and, with no weight, those near them."""
    slots: np.ndarray
    """For each of `words`, which of the query's terms it counts for."""
    nearness: np.ndarray
    worth: np.ndarray
    """By slot: weight x idf x burstiness."""
    pairs: np.ndarray
    """By the slots of two terms, the worth of finding them side by side in that order."""

    @classmethod
    def of(
        cls,
        order: Sequence[str],
        weights: Mapping[str, float],
        near: Near,
        counted: Mapping[str, Term],
        held: Mapping[str, Term],
        documents: int,
    ) -> Self:
        """`counted` has the collection's counts of the query's terms, and `held` a shard's ids."""
        own = np.array([(w, counted[t].df, counted[t].cf) for t, w in weights.items()]).T
        idf = bm25_idf(own[1], documents)
        worth = own[0] * idf * (own[2] / own[1]) ** BURSTINESS
        kept = np.argsort(-worth, kind="stable")[:MOST_TERMS]
        names, idf = list(weights), idf[kept].tolist()
        slots = {names[place]: slot for slot, place in enumerate(kept.tolist())}

        pairs = np.zeros((len(slots), len(slots)))
        for first, second in pairwise(map(slots.get, order)):
            if first is not None and second is not None and first != second:
                pairs[first, second] = PAIRS * (idf[first] + idf[second]) / 2

        words = [
            (held[t].id, w, counted[t].df, counted[t].cf, slots.get(t, 0), t in slots)
            for t, w in weights.items()
            if t in held
        ] + [
            (held[other].id, 0, 1, 1, slots[term], nearness)
            for other, (term, nearness) in near.items()
            if other in held and term in slots
        ]
        ids, *columns, word_slots, nearness = np.array(sorted(words), float).reshape(-1, 6).T
        terms = QueryTerms(ids.astype(np.int32), *columns)
        return cls(terms, word_slots.astype(int), nearness, worth[kept], pairs)


def close_scores(query: CloseQuery, matches: Matches) -> np.ndarray:
    """`matches` are those of `query.words`."""
    texts, owners, width = matches.texts, matches.owners, len(query.worth)
    slots, nearness = query.slots[matches.terms], query.nearness[matches.terms]
    saturation = K1 * (1 - B + B / texts.mean_length * texts.lengths)
    evidence = nearness * _prominence(matches.places - texts.offsets[owners], owners, texts)
    n = np.bincount(owners * width + slots, evidence, len(texts) * width).reshape(-1, width)
    strengths = n / (n + saturation[:, None]) + PRESENCE * np.minimum(n, 1)
    scores = (strengths * query.worth).sum(axis=1)

    exact = nearness == 1
    places, owners, slots = matches.places[exact], owners[exact], slots[exact]
    firsts = ((places[1:] == places[:-1] + 1) & (owners[1:] == owners[:-1])).nonzero()[0]
    found = np.sort((owners[firsts] * width + slots[firsts]) * width + slots[firsts + 1])
    tf = found.searchsorted(found, "right") - found.searchsorted(found)
    owners, pairs = np.divmod(found, width * width)
    # Each of a pair's tf occurrences adds its share of tf / (tf + K).
    return scores + matches.by_text(owners, query.pairs.take(pairs) / (tf + saturation[owners]))


def _prominence(places: np.ndarray, owners: np.ndarray, texts: Texts) -> np.ndarray:
    in_title = texts.title_lengths is not None and places < texts.title_lengths[owners]
    return 1 + OPENING * OPENING_WORDS / (OPENING_WORDS + places) + TITLE * in_title
