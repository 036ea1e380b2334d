"""BM25, and the two closer readings of a text that hybrid mode fuses.

    plain    = sum_t weight(t) idf(t) tf / (tf + K)
    extended = sum_t weight(t) idf(t) burstiness(t) (n / (n + K) + presence min(n, 1))
               + pairs x the BM25 of the query's word pairs, where they stand side by side
    window   = the best, over short stretches of the text, of sum_t weight(t) idf(t) tf / (tf + k)

K is BM25's saturation for the text's length. n counts a term's occurrences by their prominence,
which is greater near the start of a text, and greater still in its title. A bursty term, which
comes again once it has come, is more likely a subject. The words of the title, the fields and the
headings above count in every window.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from gistdex.kernels import Kernel, helper
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.idf import bm25l_idf
from gistdex.retrieval.ranking.lexical import K1, B
from gistdex.retrieval.ranking.occurrences import (
    IN_FIELD,
    IN_HEADING,
    IN_TEXT,
    IN_TITLE,
    Occurrences,
)
from gistdex.store.sqlite.lexicon import Term
from gistdex.store.sqlite.token_store import Analyses

_DECIMALS = 10
"""Sums in another order differ in later ones, and must still tie."""
_WORTH_COMPILING = 100_000


class ScoredQuery(NamedTuple):
    """A query in one shard. Each of its *words* is one or more terms, whose counts are pooled."""

    ids: np.ndarray
    """Of the terms that the shard has, ascending."""
    words: np.ndarray
    """By term, its word."""
    shares: np.ndarray
    """By term, what an occurrence adds to its word's count."""
    nearness: np.ndarray
    is_matching: np.ndarray
    """By term. A text that has none of these scores 0."""
    weights: np.ndarray
    """By word, as are the rest: weight x idf."""
    extended_weights: np.ndarray
    follows: np.ndarray
    """The word before this one in the query, or -1."""
    pair_weights: np.ndarray

    @classmethod
    def of(cls, plan: Plan, held: Mapping[str, Term]) -> Self:
        counted, documents, p = plan.statistics.terms, plan.statistics.documents, plan.parameters
        idf = {t: bm25l_idf(counted[t].df, documents) for t, weight in plan.weights.items() if weight}
        words = {name: place for place, name in enumerate(idf)}
        before = {b: a for a, b in pairwise(plan.terms) if a != b and a in idf}
        by_word = []
        for name, own in idf.items():
            weight, first, term = plan.weights[name] * own, before.get(name), counted[name]
            pair = (words[first], p.pairs * (idf[first] + own) / 2) if first else (-1, 0)
            by_word.append((weight, weight * (term.cf / term.df) ** p.burstiness, *pair))
        by_term = []
        near = {o: (t, w) for t, os in plan.near.items() for o, w in os}
        for name, term in held.items():
            head, share = plan.pooled.get(name) or (name, 1.0)
            if name not in plan.weights:
                by_term.append((term.id, words[near[name][0]], 0, near[name][1], 0))
            elif term.id and head in words:
                by_term.append((term.id, words[head], share, share, name not in plan.supporting))
        ids, own_words, *columns = np.array(sorted(by_term), float).reshape(-1, 5).T.copy()
        weights = np.array(by_word, float).reshape(-1, 4).T.copy()
        return cls(ids.astype(np.int32), own_words.astype(np.int64), *columns, *weights)


class TextScores(NamedTuple):
    plain: np.ndarray
    extended: np.ndarray
    windows: np.ndarray
    """By passage, even where the others are by document."""


def text_scores(plan: Plan, query: ScoredQuery, analyses: Analyses) -> TextScores:
    """Of the documents, or with `plan.passages` of their passages."""
    totals, found = plan.statistics, Occurrences.of(query.ids, analyses)
    mean_length = totals.tokens / (totals.passages if plan.passages else totals.documents) or 1.0
    firsts = analyses.first_passages
    texts = np.arange(firsts[-1] + 1) if plan.passages else firsts
    p = plan.parameters
    is_large = len(found.terms) > _WORTH_COMPILING
    constants = np.array([mean_length, p.length_normalisation, p.presence, p.opening, p.opening_words, p.title, p.field, p.heading])
    whole = _whole_texts.for_size(is_large)(*query[1:], *found, texts, constants)
    if plan.extended or firsts[-1] > len(analyses):
        windows = _best_windows.for_size(is_large)(
            query.words, query.shares, query.weights, *found[:4], firsts, p.window_words, p.window_saturation, p.window_context, p.window_heading
        )
    else:
        windows = whole[0]
    return TextScores(*whole.round(_DECIMALS), windows.round(_DECIMALS))


@Kernel
def _whole_texts(
    words: np.ndarray,
    shares: np.ndarray,
    nearness: np.ndarray,
    is_matching: np.ndarray,
    weights: np.ndarray,
    extended_weights: np.ndarray,
    follows: np.ndarray,
    pair_weights: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    zones: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    texts: np.ndarray,
    constants: np.ndarray,
) -> np.ndarray:
    """The plain and the extended score of each text, which is the passages from ``texts[i]``."""
    mean_length, b, presence, opening, opening_words, title, field, heading = constants
    scores = np.zeros((2, len(texts) - 1))
    tf, n, pairs = np.zeros(len(weights)), np.zeros(len(weights)), np.zeros(len(weights))
    last_places = np.full(len(weights), -2)
    start = 0
    for text in range(len(texts) - 1):
        text_start, is_match = start, False
        for passage in range(texts[text], texts[text + 1]):
            for at in range(offsets[passage], offsets[passage + 1]):
                term, place, zone = terms[at], start + places[at], zones[at]
                word = words[term]
                if zone == IN_HEADING:  # The text has its words too.
                    n[word] += heading * nearness[term]
                    continue
                tf[word] += shares[term]
                is_match |= is_matching[term] > 0
                early = opening * opening_words / (opening_words + place - text_start)
                n[word] += nearness[term] * (field if zone == IN_FIELD else 1 + early + title * (zone == IN_TITLE))
                if shares[term] == 1:
                    pairs[word] += follows[word] >= 0 and last_places[int(follows[word])] == place - 1
                    last_places[word] = place
            start += lengths[passage]
        length = (start - text_start) / mean_length
        plain_k, k = K1 * (1 - B + B * length), K1 * (1 - b + b * length)
        for at in range(offsets[texts[text]], offsets[texts[text + 1]]):
            word = words[terms[at]]
            if n[word]:
                scores[0, text] += is_match * weights[word] * tf[word] / (tf[word] + plain_k)
                strength = n[word] / (n[word] + k) + presence * min(n[word], 1.0)
                scores[1, text] += extended_weights[word] * strength
                scores[1, text] += pair_weights[word] * pairs[word] / (pairs[word] + k)
                tf[word] = n[word] = pairs[word] = 0
        start += 1  # No pair spans two texts.
    return scores


@Kernel
def _best_windows(
    words: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    zones: np.ndarray,
    offsets: np.ndarray,
    firsts: np.ndarray,
    width: int,
    k: float,
    context: float,
    heading: float,
) -> np.ndarray:
    """Of each passage. Document `d` has those from ``firsts[d]``."""
    best, tf = np.zeros(firsts[-1]), np.zeros(len(weights))
    for document in range(len(firsts) - 1):
        head, everywhere, end = offsets[firsts[document]], 0.0, offsets[firsts[document] + 1]
        while head < end and (zones[head] == IN_TITLE or zones[head] == IN_FIELD):
            everywhere += _counted(words[terms[head]], context * shares[terms[head]], tf, weights, k)
            head += 1
        in_context = tf.copy()
        for passage in range(firsts[document], firsts[document + 1]):
            left, end = max(head, offsets[passage]), offsets[passage + 1]
            best[passage] = score = everywhere
            for at in range(left, end):
                score += _counted(words[terms[at]], shares[terms[at]] * (heading if zones[at] == IN_HEADING else 1.0), tf, weights, k)
                while left < at and (zones[left] == IN_HEADING or places[at] - places[left] >= width):
                    if zones[left] == IN_TEXT:
                        score += _counted(words[terms[left]], -shares[terms[left]], tf, weights, k)
                    left += 1
                best[passage] = max(best[passage], score)
            tf[:] = in_context
        tf[:] = 0
    return best


@helper
def _counted(term: int, change: float, tf: np.ndarray, weights: np.ndarray, k: float) -> float:
    """Changes a term's count in the window, and returns the change in the window's score."""
    before = tf[term]
    tf[term] = after = before + change
    return weights[term] * (after / (after + k) - before / (before + k))
