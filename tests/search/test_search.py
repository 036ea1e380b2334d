"""Ranking, through the public object."""

import math
import warnings
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from gistdex import GistdexError, Index
from gistdex.text.analyzer import Analyzer
from tests import planted

MODES = ("hybrid", "keyword", "semantic")
pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def ids(hits):
    return [hit.id for hit in hits]


def texts(*given):
    return [{"id": str(i), "text": text} for i, text in enumerate(given)]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("k", [0, 3, 50, 10**20])
def test_three_documents_give_at_most_three_hits(empty, mode, k):
    empty.add(texts("red kite", "red whale", "red kite flying"))
    empty.learn()
    assert sorted(ids(empty.search("red", k, mode=mode))) == ["0", "1", "2"][:k]


def test_an_empty_index_can_be_searched_reopened_and_filled(tmp_path):
    with Index.create(tmp_path / "i") as index:
        assert index.search("otter") == []
    with Index.open(tmp_path / "i") as index:
        assert index.search("otter") == []
        index.add(texts("an otter"))
        assert ids(index.search("otter")) == ["0"]


@pytest.mark.parametrize("mode", MODES)
def test_documents_and_queries_without_words(learned, mode):
    learned.add(texts("", "the of", "?!", "otter"))
    assert [learned.get(str(i)).text for i in range(4)] == ["", "the of", "?!", "otter"]
    assert ids(learned.search("the of", mode=mode)) == ([] if mode == "semantic" else ["1"])
    for query in ("", "zzqx", "?!"):
        assert learned.search(query, mode=mode) == []
    hits = learned.search("valve otter", 1000, mode=mode)
    assert all(math.isfinite(hit.score) for hit in hits)
    assert not {"0", "1", "2"} & set(ids(hits))


@pytest.mark.parametrize("mode", MODES)
def test_documents_with_no_known_word_are_not_neighbours(learned, mode):
    learned.add(texts("zzqx wibble", "qqzv wobble"))
    assert learned.similar("0", mode=mode) == []


def test_a_word_in_half_the_documents_scores_above_zero(empty):
    empty.add(texts("red kite", "blue whale"))
    (hit,) = empty.search("kite")
    assert hit.id == "0" and hit.score > 0 and hit.keyword > 0


def test_search_without_a_model_warns_once(empty):
    empty.add(texts("red kite"))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        empty.search("kite", mode="keyword")
        assert not caught
        empty.search("kite")
        empty.search("kite")
    assert [str(w.message).startswith("the index has no model") for w in caught] == [True]


def test_a_word_that_arrives_after_learning_is_found_at_once(learned):
    learned.add([{"id": "new", "text": "a quasar is very bright"}])
    assert ids(learned.search("quasar")) == ["new"]
    assert ids(learned.search("quasar butter"))[0] == "new"


def test_an_invented_word_finds_documents_that_lack_it(empty):
    records = planted.records()
    for record in records[:48:4]:
        record["text"] += " flurbix"
    empty.add(records)
    empty.learn()
    lacking = [hit for hit in empty.search("flurbix", 40) if "flurbix" not in hit.document.text]
    assert len(lacking) == 28
    assert {hit.fields["topic"] for hit in lacking} == {"valves"}


def test_the_last_passage_of_a_long_document_is_found_and_shown(learned):
    rng = np.random.default_rng(0)
    filler = " ".join(rng.choice(planted.TOPICS["sailing"].split(), 30_000))
    learned.add([{"id": "long", "text": f"{filler}\n\nBees carry pollen to the hive."}])
    hit = learned.search("bees pollen")[0]
    assert hit.id == "long"
    assert hit.passage.end == len(hit.document.text) and len(hit.passage.text) < 4_000
    assert [hit.snippet[a:b] for a, b in hit.highlights] == ["Bees", "pollen"]


def test_a_long_document_scores_as_its_best_passage(learned):
    rng = np.random.default_rng(0)
    parts = [" ".join(rng.choice(words.split(), 900)) for words in planted.TOPICS.values()]
    text = "\n\n".join(parts).replace("violin", "cello")
    learned.add([{"id": "long", "text": text}])
    passages = [
        h for h in learned.search("violin", 999, mode="semantic", passages=True) if h.id == "long"
    ]
    (whole,) = [h for h in learned.search("violin", 999, mode="semantic") if h.id == "long"]
    scores = [hit.semantic for hit in passages]  # The codes choose the passage that is scored.
    assert whole.semantic in scores and whole.semantic == pytest.approx(max(scores), abs=0.01)
    assert "cello" in whole.passage.text
    spans = sorted((hit.passage.start, hit.passage.end) for hit in passages)
    assert "".join(text[start:end] for start, end in spans) == text


@pytest.mark.parametrize("mode", MODES)
def test_identical_documents_page_once_each_in_the_order_of_their_ids(learned, mode):
    names = [f"same{i:04}" for i in np.random.default_rng(1).permutation(1000)]
    for start in range(0, 1000, 250):
        learned.add({"id": name, "text": "valve violin"} for name in names[start : start + 250])
    ranking = ids(learned.search("valve violin", 1240, mode=mode))
    assert [name for name in ranking if name.startswith("same")] == sorted(names)
    for offset in (0, 10, 90, 100, 110, 500, 990):
        page = learned.search("valve violin", 10, offset=offset, mode=mode)
        assert ids(page) == ranking[offset : offset + 10]


@pytest.mark.parametrize("mode", MODES)
def test_the_ranking_does_not_depend_on_k_and_its_scores_fall(learned, mode):
    learned.add(planted.records(2500, seed=5))
    everything = learned.search("gasket report tide", 3000, mode=mode)
    assert len(set(ids(everything))) == len(everything) > 1000
    assert all(a.score >= b.score for a, b in pairwise(everything))
    for k in (1, 10, 150, 1001):
        assert ids(learned.search("gasket report tide", k, mode=mode)) == ids(everything[:k])
    run = learned.run({"q": "gasket report tide"}, mode=mode)
    assert list(run["q"]) == ids(everything[:1000])


def slow_tfidf(query, document, collection):
    df = Counter(term for terms in collection for term in set(terms))
    weights = {t: n * math.log(len(collection) / df[t]) for t, n in Counter(document).items()}
    return sum(weights.get(t, 0) for t in set(query)) / math.hypot(*weights.values()) / 2**0.5


def slow_lm(query, document, collection):
    cf = Counter(term for terms in collection for term in terms)
    background = {t: 0.7 * cf[t] / cf.total() for t in query}
    return sum(
        math.log(0.3 * document.count(t) / len(document) + background[t]) - math.log(background[t])
        for t in query
    )


def slow_bm25(query, document, collection):
    df = Counter(term for terms in collection for term in set(terms))
    length = len(document) / np.mean([len(terms) for terms in collection])
    return sum(
        math.log(1 + (len(collection) - df[t] + 0.5) / (df[t] + 0.5))
        * document.count(t)
        / (document.count(t) + 1.5 * (0.25 + 0.75 * length))
        for t in query
    )


@pytest.mark.parametrize(
    ("lexical", "slow"), [("bm25", slow_bm25), ("tfidf", slow_tfidf), ("lm", slow_lm)]
)
def test_lexical_scores_follow_their_formulas_over_the_live_documents(learned, lexical, slow):
    learned.delete(f"d{i}" for i in range(0, 100, 3))
    learned.add(planted.records(30, seed=9))
    terms = {d.id: Analyzer().terms(f"{d.title} {d.text}") for d in learned.export()}
    hits = learned.search("gasket tide", 500, mode="keyword", lexical=lexical)
    assert set(ids(hits)) == {name for name, own in terms.items() if {"gasket", "tide"} & set(own)}
    for hit in hits[::9]:
        assert hit.keyword == pytest.approx(slow(["gasket", "tide"], terms[hit.id], terms.values()))


def test_the_keyword_weight_runs_from_semantic_to_keyword_mode(learned):
    for weight, mode in ((0, "semantic"), (1, "keyword")):
        weighted = learned.search("gasket tide", 50, keyword_weight=weight)
        assert ids(weighted) == ids(learned.search("gasket tide", 50, mode=mode))


def test_similar_documents_share_a_topic_and_semantic_mode_follows_their_vectors(learned):
    for mode in MODES:
        hits = learned.similar("d1", 20, mode=mode)
        assert "d1" not in ids(hits)
        assert {hit.fields["topic"] for hit in hits} == {"recipes"}
    hits = learned.similar("d1", 200, mode="semantic")
    vectors = learned.vectors(["d1", *ids(hits)])
    assert np.corrcoef([hit.semantic for hit in hits], vectors[1:] @ vectors[0])[0, 1] > 0.99


def test_related_words_are_spelled_as_in_the_collection(learned):
    related = [word for word, _ in learned.words("Valves", 200)]
    assert set(related[:3]) < set(planted.TOPICS["valves"].split())
    every_word = " ".join([*planted.TOPICS.values(), planted.COMMON]).split()
    assert sorted(related) == sorted(set(every_word) - {"valve"})


def test_highlights_are_character_offsets(empty):
    empty.add(texts("Ça 🙂 running <b>, " + "and so on " * 50, "x " * 99 + "(runs) " + "y " * 99))
    marked = {h.id: [h.snippet[a:b] for a, b in h.highlights] for h in empty.search("run")}
    assert marked == {"0": ["running"], "1": ["runs"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "fuzzy"}, "hybrid, keyword, semantic"),
        ({"lexical": "pagerank"}, "bm25"),
        ({"keyword_weight": 2}, "from 0 to 1"),
        ({"k": -1}, "negative"),
        ({"mdoe": "keyword"}, "unknown option"),
    ],
)
def test_wrong_options_are_named(learned, options, message):
    with pytest.raises(GistdexError, match=message):
        learned.search("valve", **options)
