"""The default hybrid's parts, against plain Python and in what they do to a ranking."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex.arrays import offsets_of
from gistdex.models.gist import WordTable
from gistdex.models.near import NearWords
from gistdex.retrieval.ranking import bm25_extended as c
from gistdex.retrieval.ranking.lexical import K1, Matches, Texts
from gistdex.retrieval.ranking.parameters import DEFAULTS as P
from gistdex.store.sqlite.lexicon import Term
from gistdex.text.vocabulary import Vocabulary

TERMS = {name: Term(i + 1, name, 3 + 7 * i, 5 + 9 * i) for i, name in enumerate("abcdefg")}
NEAR = {"a": [("e", 0.6), ("b", 0.1)], "b": [("e", 0.2), ("absent", 0.5)]}
DOCUMENTS, MEAN_LENGTH, TITLE = 100, 6, 2


def plainly(query, text):
    idf = {t: math.log((DOCUMENTS + 1) / (TERMS[t].df + 0.5)) for t in query}
    saturation = K1 * (
        1 - P.length_normalisation + P.length_normalisation * len(text) / MEAN_LENGTH
    )
    score = 0
    for term, weight in Counter(query).items():
        nearness = dict([(term, 1), *NEAR.get(term, ())])
        n = sum(
            nearness.get(word, 0)
            * (1 + P.opening / (1 + place / P.opening_words) + P.title * (place < TITLE))
            for place, word in enumerate(text)
        )
        worth = weight * idf[term] * (TERMS[term].cf / TERMS[term].df) ** P.burstiness
        score += worth * (n / (n + saturation) + P.presence * min(n, 1))
    for a, b in set(pairwise(query)):
        tf = list(pairwise(text)).count((a, b)) * (a != b)
        score += P.pairs * (idf[a] + idf[b]) / 2 * tf / (tf + saturation)
    return score


@given(st.text("abcd", min_size=1, max_size=5), st.lists(st.text("abcdefg"), min_size=1))
def test_close_scores_follow_their_formula(query, texts):
    tokens = np.array([TERMS[word].id for text in texts for word in text], np.int32)
    offsets = offsets_of([len(text) for text in texts])
    laid = Texts(tokens, offsets, DOCUMENTS, 600, MEAN_LENGTH, None, np.full(len(texts), TITLE))
    close = c.ExtendedQuery.of(query, Counter(query), NEAR, TERMS, TERMS, DOCUMENTS, P)
    scores = c.extended_scores(close, Matches(close.words, laid))
    assert scores.tolist() == pytest.approx([plainly(query, text) for text in texts])


def test_kin_must_be_related_and_a_common_word_counts_for_less():
    terms = ["magnet", "magnetospher", "field", "part", "parti"]
    table = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1]], np.float32)
    vocabulary = Vocabulary(terms, np.array([2, 4, 1, 2, 2], np.float32))
    near = NearWords.of(WordTable(vocabulary, table)).of_terms(vocabulary, [*terms, "unknown"])
    assert dict(near["magnet"]) == pytest.approx({"magnetospher": 0.6})
    expected = {"magnet": 0.6 * 2 / 4, "field": 0.15 * 0.5**0.5 * 1 / 4}
    assert dict(near["magnetospher"]) == pytest.approx(expected)
    assert near["part"] == [] and "unknown" not in near


@pytest.mark.parametrize(
    ("worse", "better"),
    [
        ("mast otter keel heron hull", "mast keel otter heron hull"),
        ("mast keel hull jib otter", "otter mast keel hull jib"),
    ],
    ids=["side by side", "at the start"],
)
def test_the_same_words_count_more_in_some_places(learned, worse, better):
    learned.add([{"id": "a", "text": worse}, {"id": "b", "text": better}])
    assert [hit.id for hit in learned.search("otter heron", 2)] == ["b", "a"]
    assert [hit.id for hit in learned.search("otter heron", 2, mode="keyword")] == ["a", "b"]


@pytest.mark.parametrize(("weight", "mode"), [(1, "keyword"), (0, "semantic")])
def test_the_ends_of_the_keyword_weight_are_the_other_modes(learned, weight, mode):
    def ranking(**options):
        return [(hit.id, hit.score) for hit in learned.search("violin report", 100, **options)]

    assert ranking(keyword_weight=weight) == ranking(mode=mode)
