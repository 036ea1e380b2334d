"""Pairs of words that a model learns as one."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus, likeliest_phrases, with_phrases
from tests import planted


@given(st.lists(st.text("abc", max_size=6), max_size=6))
def test_a_phrase_follows_its_words_and_stays_in_its_passage(passages):
    phrased = with_phrases(Corpus.from_terms(passages), ["a b", "b b", "x y"])
    found = [[phrased.terms[t] for t in phrased.tokens[a:b]] for a, b in pairwise(phrased.offsets)]
    assert found == [
        [
            term
            for before, word in zip(f"-{passage}", passage, strict=False)
            for term in [word, f"{before} {word}"][: 1 + (before + word in ("ab", "bb"))]
        ]
        for passage in passages
    ]


def test_phrases_are_learned_and_tell_word_orders_apart(empty):
    records = planted.records()
    for record in records[::24]:
        record["text"] += " check ball"
    corpus = Corpus.from_texts([record["text"] for record in records], Analyzer())
    assert likeliest_phrases(corpus, 1) == ["check ball"]

    def scores(query):
        return [hit.semantic for hit in empty.search(query, mode="semantic")]

    empty.add(records, language="english")
    empty.learn()
    assert scores("check ball") == pytest.approx(scores("ball check"), abs=1e-5)
    empty.learn(settings={"phrases": 5})
    assert scores("check ball") != pytest.approx(scores("ball check"), abs=1e-5)
    assert empty.check() == []
