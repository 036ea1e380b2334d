"""The default hybrid's parts, against plain Python and in what they do to a ranking."""

import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Document, Index
from gistdex.document import Section
from gistdex.engine.plan import DEFAULTS, K1, Plan
from gistdex.models.gist import WordTable
from gistdex.models.near import NearWords
from gistdex.text.vocabulary import Vocabulary
from tests import planted
from tests.inside import reader_of

P = replace(DEFAULTS, window_words=4)
WORDS = ["mast", "keel", "hull", "jib", "stern", "bow", "deck"]
NEAR = {"stern": ("mast", 0.6), "bow": ("keel", 0.2), "absent": ("keel", 0.5)}
TITLE, LONG = 2, 500


@pytest.fixture(scope="module")
def collection():
    """Each text's words, of which the first two are its title. One long text turns windows on."""
    rng = np.random.default_rng(0)
    texts = [rng.choice(WORDS, rng.integers(2, 15)).tolist() for _ in range(30)]
    documents = [
        Document(str(i), " ".join(t[TITLE:]), " ".join(t[:TITLE])) for i, t in enumerate(texts)
    ]
    with Index.create() as index:
        index.add([*documents, Document("long", "otter " * 31 * LONG)], language="english")
        with reader_of(index) as reader:
            yield texts, reader


def plain_extended(query, text, totals):
    idf = {t: math.log((totals.documents + 1) / (totals.terms[t].df + 0.5)) for t in query}
    length = len(text) * totals.documents / totals.length
    saturation = K1 * (1 - P.length_normalisation + P.length_normalisation * length)
    score = 0
    for term in query:
        nearness = {term: 1} | {word: near for word, (to, near) in NEAR.items() if to == term}
        n = sum(
            nearness.get(word, 0)
            * (1 + P.opening / (1 + place / P.opening_words) + P.title * (place < TITLE))
            for place, word in enumerate(text)
        )
        burstiness = (totals.terms[term].cf / totals.terms[term].df) ** P.burstiness
        score += idf[term] * burstiness * (n / (n + saturation) + P.presence * min(n, 1))
    for a, b in pairwise(query):
        tf = list(pairwise(text)).count((a, b))
        score += P.pairs * (idf[a] + idf[b]) / 2 * tf / (tf + saturation)
    return score


def plain_window(query, text, totals):
    idf = {t: math.log((totals.documents + 1) / (totals.terms[t].df + 0.5)) for t in query}
    starts = range(TITLE, len(text) + 1)
    windows = (Counter(text[:TITLE] + text[at : at + P.window_words]) for at in starts)
    return max(sum(idf[t] * tf[t] / (tf[t] + 0.5) for t in query) for tf in windows)


@given(st.lists(st.sampled_from(WORDS[:4]), min_size=1, unique=True))
def test_the_extended_score_and_the_best_window_follow_their_formulas(collection, query):
    texts, reader = collection
    totals = reader.statistics(query)
    near = {t: tuple((w, to[1]) for w, to in NEAR.items() if to[0] == t) for t in query}
    plan = Plan(query, dict.fromkeys(query, 1), totals, extended=True, near=near, parameters=P)
    found = reader.score(plan, range(1, len(texts) + 1))
    assert list(found.lexical) == pytest.approx(
        [plain_extended(query, text, totals) for text in texts]
    )
    assert list(found.window) == pytest.approx(
        [plain_window(query, text, totals) for text in texts]
    )


def test_the_semantic_score_is_the_cosine_of_the_real_vectors(learned):
    """To within the four bits that are stored for each dimension."""
    hits = learned.search("violin sonata", 30, mode="semantic")
    with reader_of(learned) as reader:
        query = reader.learned.encoder.encode_query(["violin", "sonata"])
    expected = learned.vectors(hit.id for hit in hits) @ query
    assert [hit.semantic for hit in hits] == pytest.approx(expected, abs=0.015)


def test_a_long_document_ranks_by_its_best_place_and_shows_it(empty):
    filler = [" ".join(r["text"] for r in planted.records(40, seed)) for seed in range(12)]
    parts = filler[0], filler[1], f"{filler[2][:900]} otter heron {filler[3][:900]}"
    sections = [Section(sum(len(p) + 1 for p in parts[:n]), (f"Part {n}",)) for n in range(3)]
    together = Document("together", "\n".join(parts), sections=tuple(sections))
    apart = Document("apart", f"otter {filler[4]} heron {filler[5]}")
    empty.add([together, apart, *filler], language="english")
    empty.learn(settings={"steps": 5})
    first, second = empty.search("otter heron", 2)
    assert (first.id, second.id) == ("together", "apart")
    assert first.keyword < second.keyword
    assert first.passage.heading == ("Part 2",)
    assert "otter heron" in first.snippet


def test_kin_must_be_related_and_a_common_word_counts_for_less():
    terms = ["magnet", "magnetospher", "field", "part", "parti"]
    table = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, -1]], np.float32)
    vocabulary = Vocabulary(terms, np.array([2, 4, 1, 2, 2], np.float32))
    near = NearWords.of(WordTable(vocabulary, table))

    def of(term):
        pairs = zip(near.columns[terms.index(term)], near.weights[terms.index(term)], strict=True)
        return {terms[column]: weight for column, weight in pairs if weight}

    assert of("magnet") == pytest.approx({"magnetospher": 0.6})
    expected = {"magnet": 0.6 * 2 / 4, "field": 0.15 * 0.5**0.5 * 1 / 4}
    assert of("magnetospher") == pytest.approx(expected)
    assert of("part") == {}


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
