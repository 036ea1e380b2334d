"""Each quick way gives what the obvious one gives."""

from collections import defaultdict
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Index
from gistdex.tasks.common import parallel
from gistdex.text import numbering
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.phrases import likeliest_phrases, with_phrases
from tests import planted

AWKWARD = [
    "Running",
    "the",
    "v2.3",
    "C++",
    "it's",
    "a_b",
    "İI",
    "é",
    "東京",
    "ก",
    "x" * 15,
    "x" * 16,
]
SEPARATORS = [*" .,-'’\n\0\xa0", "\u0301", "\ud800"]
TEXTS = st.lists(st.sampled_from(AWKWARD + SEPARATORS), max_size=12).map("".join)


@pytest.mark.parametrize("language", ["english", "turkish"])
@pytest.mark.parametrize("slot_bits", [2, 19])
@given(st.lists(st.lists(TEXTS, min_size=1, max_size=6), min_size=1, max_size=4))
def test_numbering_agrees_with_the_analyzer(language, slot_bits, batches):
    analyzer, ids = Analyzer(language), defaultdict(count().__next__)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(numbering, "_SLOT_BITS", slot_bits)
        patch.setattr(numbering, "_BLOCK_BYTES", 40)
        numberer = numbering.Numberer(
            lambda piece: numbering.as_bytes(ids[term] for term in analyzer.terms(piece))
        )
        for texts in batches:
            tokens, offsets = numberer.number(list(map(analyzer.regularised, texts)))
            found = [tokens[start:end].tolist() for start, end in pairwise(offsets)]
            assert found == [[ids[token.term] for token in analyzer.tokens(t)] for t in texts]


ENGLISH = (
    "dying die skies sky Hoping hope possibility, ability happy (happiness) un_tied tying ties"
)


@given(st.lists(st.sampled_from(ENGLISH.split()), min_size=20, max_size=40), st.data())
def test_snippets_find_every_form_of_a_word(chunks, data):
    analyzer = Analyzer()
    terms = data.draw(st.sets(st.sampled_from(analyzer.terms(ENGLISH)), max_size=3))
    found = analyzer.chunks_holding(terms, chunks)
    assert found == [(i, t) for i, c in enumerate(chunks) for t in analyzer.terms(c) if t in terms]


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


QUERIES = {f"q{i}": record["title"] for i, record in enumerate(planted.records(60))}


@pytest.mark.parametrize("changed", [False, True], ids=["steady", "changed meanwhile"])
def test_a_run_that_is_shared_out_equals_one_that_is_not(learned_path, monkeypatch, changed):
    share = parallel.Job._share
    shared = []

    def sharing(job, *arguments):
        shared.append(job)
        if changed:
            index.delete([f"d{i}" for i in range(100)])
        return share(job, *arguments)

    with Index.open(learned_path) as index:
        alone = index.run(QUERIES, 30)
        for name in "_SECONDS_ALONE", "_SECONDS_WORTH_SHARING", "_SECONDS_IN_A_PART":
            monkeypatch.setattr(parallel, name, 0)
        monkeypatch.setattr(parallel, "_other_cores", lambda: 1)
        monkeypatch.setattr(parallel.Job, "_share", sharing)
        monkeypatch.setattr("loky.Future.cancel", lambda _: False)  # Every part goes elsewhere.
        run = index.run(QUERIES, 30)
    assert shared and list(run.items()) == list(alone.items())
