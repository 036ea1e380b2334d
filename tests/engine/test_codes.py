"""The scan of codes, and of their lists, against scoring every vector."""

import numpy as np
import pytest

from gistdex import Index
from tests.inside import reader_of

COUNT, TOPICS, DEPTH = 32_000, 200, 10


def text_on(topic, size, rng):
    """Each topic shares words with the next."""
    return " ".join(f"w{(5 * topic + n) % (5 * TOPICS)}" for n in rng.integers(15, size=size))


@pytest.fixture(scope="module")
def index():
    rng = np.random.default_rng(0)
    records = [
        {"id": str(n), "text": text_on(n % TOPICS, 8, rng), "topic": n % TOPICS, "lot": n // 8}
        for n in range(COUNT)
    ]
    with Index.create() as made:
        made.add(records, language="english", search=[])
        made.learn(settings={"steps": 60, "dimensions": 64})
        with reader_of(made) as reader:
            assert "centres" in reader.root.view.segments[0].vectors.file
        yield made


@pytest.fixture(scope="module")
def vectors(index):
    return index.vectors(map(str, range(COUNT)))


@pytest.mark.parametrize("lots", [COUNT, 1_200, 40, 1])
def test_the_nearest_of_the_documents_that_a_filter_leaves_are_found(index, vectors, lots):
    rng, allowed, shortfalls = np.random.default_rng(1), vectors[: 8 * lots], []
    for topic in range(0, TOPICS, 10):
        query = text_on(topic, 4, rng)
        where = None if lots == COUNT else f"lot < {lots}"
        hits = index.search(query, DEPTH, mode="semantic", where=where, alter=False)
        with reader_of(index) as reader:
            scores = allowed @ np.asarray(reader.learned.encode_query(query.split()))
        best = np.sort(scores)[-DEPTH:]
        assert len(hits) == len(best)
        shortfalls.append(best.mean() - scores[[int(hit.id) for hit in hits]].mean())
    assert np.mean(shortfalls) < 0.005


def test_a_filter_that_leaves_only_distant_codes_still_fills_the_page(index):
    hits = index.search("w0 w1", DEPTH, mode="semantic", where="topic between 60 and 150")
    assert len(hits) == DEPTH and all(60 <= hit.fields["topic"] <= 150 for hit in hits)


def test_late_arrivals_are_found_beside_the_lists_and_a_tie_breaks_by_id(index):
    index.add({"id": f"late{n:03}", "text": "w17 w500"} for n in range(300))
    index.delete("late000")
    hits = index.search("w17 w500", DEPTH, mode="semantic")
    index.delete(f"late{n:03}" for n in range(1, 300))
    assert [hit.id for hit in hits] == [f"late{n:03}" for n in range(1, DEPTH + 1)]
