"""BM25, and the two closer readings of a text that hybrid mode fuses.

    plain    = sum_w weight(w) idf(w) tf / (tf + K)
    extended = sum_w weight(w) idf(w) burstiness(w) (n / (n + K) + presence min(n, 1))
               + pairs x the BM25 of the query's word pairs, where they stand side by side
    window   = the best, over short stretches of the text, of sum_w weight(w) idf(w) tf / (tf + k)

K is BM25's saturation for the text's length. n counts the occurrences of w, and of the words near
it, by their prominence: that is greater near the start of a text, and greater still in its title.
A bursty word, which comes again once it has come, is more likely a subject. The words of the title,
the fields and the headings above count in every window.

The loops run over the occurrences alone, so the interpreter can run them until they are compiled.
"""

from typing import NamedTuple

import numpy as np

from gistdex.kernels import Kernel, helper
from gistdex.retrieval.plan import Plan
from gistdex.retrieval.ranking.occurrences import (
    IN_FIELD,
    IN_HEADING,
    IN_TEXT,
    IN_TITLE,
    Occurrences,
)
from gistdex.retrieval.ranking.scored_query import ScoredQuery
from gistdex.search.lexical import K1, B
from gistdex.store.sqlite.token_store import Analyses

_WINDOW_SATURATION = 0.5
_DECIMALS = 10
"""Sums in another order differ in later decimals, and must still tie."""
_WORTH_COMPILING = 100_000


class TextScores(NamedTuple):
    plain: np.ndarray
    extended: np.ndarray
    windows: np.ndarray
    """By passage, even where the others are by document."""


def text_scores(plan: Plan, query: ScoredQuery, analyses: Analyses) -> TextScores:
    """Of the documents, or with `plan.passages` of their passages."""
    found, firsts, p = Occurrences.of(query.ids, analyses), analyses.first_passages, plan.parameters
    texts = np.arange(firsts[-1] + 1) if plan.passages else firsts
    is_large = len(found.terms) > _WORTH_COMPILING
    constants = p.length_normalisation, p.presence, p.opening, p.opening_words, p.title
    plain, extended = _whole_texts.for_size(is_large)(
        *query[1:], *found, texts, np.array([plan.mean_length, *constants])
    ).round(_DECIMALS)
    if not plan.window_share and firsts[-1] == len(texts) - 1:  # No passage has to be chosen.
        return TextScores(plain, extended, plain)
    windows = _best_windows.for_size(is_large)(
        query.words, query.shares, query.weights, *found[:4], firsts, p.window_words
    )
    return TextScores(plain, extended, windows.round(_DECIMALS))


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
    mean_length, b, presence, opening, opening_words, title = constants
    scores, (tf, n, pairs) = np.zeros((2, len(texts) - 1)), np.zeros((3, len(weights)))
    last_places, start = np.full(len(weights), -2), 0
    for text in range(len(texts) - 1):
        text_start, is_match = start, False
        for passage in range(texts[text], texts[text + 1]):
            for at in range(offsets[passage], offsets[passage + 1]):
                term, place, zone = terms[at], start + places[at], zones[at]
                if zone == IN_HEADING:  # The text has its words too.
                    continue
                word = words[term]
                tf[word] += shares[term]
                is_match |= is_matching[term] > 0
                early = opening * opening_words / (opening_words + place - text_start)
                prominence = 1 if zone == IN_FIELD else 1 + early + title * (zone == IN_TITLE)
                n[word] += nearness[term] * prominence
                if shares[term] == 1:
                    first = int(follows[word])
                    pairs[word] += first >= 0 and last_places[first] == place - 1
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
) -> np.ndarray:
    """Of each passage. Document `d` has those from ``firsts[d]``."""
    best, (tf, in_context) = np.zeros(firsts[-1]), np.zeros((2, len(weights)))
    for document in range(len(firsts) - 1):
        head, end, everywhere = offsets[firsts[document]], offsets[firsts[document] + 1], 0.0
        in_context[:] = 0
        while head < end and zones[head] in (IN_TITLE, IN_FIELD):
            everywhere += _counted(words[terms[head]], shares[terms[head]], in_context, weights)
            head += 1
        for passage in range(firsts[document], firsts[document + 1]):
            left, end = max(head, offsets[passage]), offsets[passage + 1]
            best[passage] = score = everywhere
            if left < end:
                tf[:] = in_context
            for at in range(left, end):
                score += _counted(words[terms[at]], shares[terms[at]], tf, weights)
                while left < at and (zones[left] != IN_TEXT or places[at] - places[left] >= width):
                    if zones[left] == IN_TEXT:
                        score += _counted(words[terms[left]], -shares[terms[left]], tf, weights)
                    left += 1
                best[passage] = max(best[passage], score)
    return best


@helper
def _counted(word: int, change: float, tf: np.ndarray, weights: np.ndarray) -> float:
    """Changes a word's count in the window, and returns the change in the window's score."""
    before, k = tf[word], _WINDOW_SATURATION
    tf[word] = after = before + change
    return weights[word] * (after / (after + k) - before / (before + k))
