"""Postings only nominate. The documents that come out are still the best by exact BM25."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gistdex import Index
from gistdex.engine.conditions import Not, OneOf
from gistdex.engine.plan import K1, B, Plan
from tests.inside import reader_of

COUNT = 20_000
SHARES = {"mast": 0.5, "keel": 0.1, "hull": 0.01, "jib": 3 / COUNT, "stern": 0.02, "deck": 0.9}
"""Some terms are dense, and some have gaps that are too wide for one posting."""
WORDS = list(SHARES)


@pytest.fixture(scope="module")
def collection():
    """Each word's counts by document, in three segments, with deletions and two long texts."""
    rng = np.random.default_rng(0)
    counts = (rng.random((COUNT, len(WORDS))) < list(SHARES.values())).astype(int)
    counts *= rng.choice(
        [1, 1, 1, 2, 3, 14, 70], counts.shape, p=[0.3] * 3 + [0.04, 0.04, 0.01, 0.01]
    )
    counts[[7, 18_001]] = [900, 3, 1, 2, 100, 9_000]
    texts = [" ".join(rng.permutation(np.repeat(WORDS, own))) for own in counts]
    with Index.create() as index:
        for start, end in (0, 17_000), (17_000, 19_900), (19_900, COUNT):
            records = ({"id": f"{n:05}", "text": texts[n]} for n in range(start, end))
            index.add(records, language="english", search=[])
        index.delete(f"{n:05}" for n in range(0, COUNT, 20))
        with reader_of(index) as reader:
            assert len(reader.root.view.segments) == 3
            live = np.arange(COUNT) % 20 > 0
            yield reader, counts[live], [f"{n:05}" for n in np.flatnonzero(live)]


def test_counts_are_those_of_the_documents_that_are_left(collection):
    reader, counts, _ = collection
    totals = reader.statistics(WORDS)
    assert (totals.documents, totals.length) == (len(counts), counts.sum())
    assert [tuple(totals.terms[word]) for word in WORDS] == [
        ((own > 0).sum(), own.sum()) for own in counts.T
    ]


@given(
    st.dictionaries(st.sampled_from(WORDS[:4]), st.sampled_from([0.1, 1.0, 3.0]), min_size=1),
    st.sampled_from([1, 10, 200]),
    st.booleans(),
    st.booleans(),
)
def test_the_best_documents_are_found(collection, weights, depth, is_pooled, is_filtered):
    reader, counts, ids = collection
    tf, head = dict(zip(WORDS, counts.T.astype(float), strict=True)), next(iter(weights))
    plan = Plan([], dict(weights), reader.statistics(WORDS))
    if is_pooled:
        plan.weights["stern"], plan.pooled = 0.0, {"stern": (head, 0.5)}
        tf[head] = tf[head] + 0.5 * tf["stern"]
    lengths = counts.sum(axis=1)
    saturation = K1 * (1 - B + B * lengths / lengths.mean())
    idf = {t: math.log((len(ids) + 1) / (plan.statistics.terms[t].df + 0.5)) for t in weights}
    scores = sum(w * idf[t] * tf[t] / (tf[t] + saturation) for t, w in weights.items())
    if is_filtered:
        plan.condition = Not(OneOf(frozenset(["deck"])))
        scores *= tf["deck"] == 0
    found, expected = reader.search(plan, depth), dict(zip(ids, scores, strict=True))
    assert list(found.keyword) == pytest.approx([expected[id] for id in found.ids])
    assert sorted(found.keyword) == pytest.approx(np.sort(scores[scores > 0])[-depth:])
