"""Sparse codes: postings nominate, the stored weights score, and both follow every change."""

import shutil

import numpy as np
import pytest

from gistdex import Index
from gistdex._util.arrays import unit_rows
from gistdex.errors import UsageError
from gistdex.models.codes import SparseCodec
from tests import planted

RECORDS = planted.records(2000)
QUERIES = "valve gasket", "violin", "rudder keel oven"


@pytest.fixture(scope="module")
def sparse_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sparse") / "index"
    with Index.create(path) as index:
        index.add(RECORDS, language="english")
        index.learn(settings={"steps": 40, "dimensions": 32, "codes": "sparse"})
    return path


@pytest.fixture
def path(sparse_path, tmp_path):
    return shutil.copytree(sparse_path, tmp_path / "index")


@pytest.fixture
def index(path):
    with Index.open(path) as opened:
        yield opened


@pytest.fixture
def no_scan(monkeypatch):
    """Otherwise all the codes of so small an index are scored."""
    monkeypatch.setattr("gistdex.store.model._FEWEST_POSTED", 0)


def by_meaning(index, query, k=10, **options):
    return [(hit.id, hit.semantic) for hit in index.search(query, k, mode="semantic", **options)]


def test_a_code_keeps_its_vector_and_scores_as_that_does():
    rng = np.random.default_rng(0)
    clusters = rng.normal(size=(20, 16))[rng.integers(20, size=2000)]
    vectors = (clusters + rng.normal(0, 0.3, clusters.shape)).astype(np.float32)
    codec = SparseCodec.fit(vectors, len(vectors), None, 0)
    codes = codec.encode(vectors)
    restored = codec.decode(codes)
    assert np.linalg.norm(restored - vectors) < 0.3 * np.linalg.norm(vectors)
    products = codec.products(codes, vectors[0])
    np.testing.assert_allclose(products, restored @ vectors[0], 0, 1e-4)
    cosines = unit_rows(restored) @ unit_rows(restored[0])
    np.testing.assert_allclose(codec.likeness(codes, codes[0]), cosines, 0, 1e-5)
    assert all(np.array_equal(codec.encode(vectors[[i]])[0], codes[i]) for i in range(100))


def test_postings_find_documents_by_meaning(index, no_scan):
    assert index.info()["code_bytes"] == 32
    hits = index.search("violin", 100, mode="semantic")
    assert [hit.fields["topic"] for hit in hits] == ["music"] * 100
    assert {hit.fields["topic"] for hit in index.similar("d2", mode="semantic")} == {"sailing"}


def test_postings_find_what_a_scan_finds(index, no_scan, monkeypatch):
    posted = [set(by_meaning(index, query)) for query in QUERIES]
    monkeypatch.setattr("gistdex.store.model._FEWEST_POSTED", len(RECORDS) + 1)
    scanned = [set(by_meaning(index, query)) for query in QUERIES]
    assert sum(len(a & b) for a, b in zip(posted, scanned, strict=True)) >= 28


def test_a_filter_far_from_the_query_still_fills_the_page(index, no_scan):
    hits = index.search("violin", mode="semantic", where="topic = 'valves' and year < 2005")
    assert [hit.fields["topic"] for hit in hits] == ["valves"] * 10


def test_deep_pages_reach_every_document_once(index):
    assert sorted(id for id, _ in by_meaning(index, "violin", 3000)) == sorted(
        record["id"] for record in RECORDS
    )


def test_postings_follow_adds_deletes_and_compaction(index, no_scan):
    best, score = by_meaning(index, "violin")[0]
    document = index.get(best)
    index.add({"id": f"a{i}", "title": document.title, "text": document.text} for i in range(400))
    index.delete(best, "a0")
    index.label({"a1": "copy"})
    found = by_meaning(index, "violin")
    assert found == [(id, score) for id in sorted(f"a{i}" for i in range(1, 400))[:10]]
    assert index.check() == []
    index.compact()
    assert by_meaning(index, "violin") == found
    assert index.check() == []


def test_a_failed_batch_leaves_the_postings_true(index):
    def failing():
        yield from ({"id": f"x{i}", "text": "violin cello"} for i in range(6000))
        raise KeyError

    with pytest.raises(KeyError):
        index.add(failing())
    index.add([{"id": "late", "text": "rudder keel"}])
    assert index.check() == []


def test_the_kind_of_code_is_remembered_until_it_is_changed(learned):
    learned.learn(settings={"codes": "sparse"}, bits=64)
    learned.learn(seed=1)
    assert learned.info()["settings"]["codes"] == "sparse"
    assert learned.info()["code_bytes"] == 8
    learned.learn(settings={"codes": "binary"}, bits=128)
    assert learned.info()["code_bytes"] == 16
    assert learned.check() == []


@pytest.mark.parametrize(("model", "codes"), [("gist", "dense"), ("nntr", "sparse")])
def test_codes_that_cannot_be_had_are_refused(learned, model, codes):
    with pytest.raises(UsageError, match="binary"):
        learned.learn(model, settings={"codes": codes})


def test_a_dozen_documents_are_enough(empty):
    empty.add(planted.records(12), language="english")
    assert empty.learn(settings={"steps": 10, "codes": "sparse"})
    assert len(by_meaning(empty, "valve flange gasket seal leak", 20)) == 12
