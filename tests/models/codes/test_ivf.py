"""The sublinear search of codes, against scoring every one."""

import numpy as np
import pytest
from gistdex.models.codes.flat import Allowed
from gistdex.models.codes.ivf import IVFScan
from gistdex.models.codes.scorer import CodeScorer, signs

from gistdex import Index
from gistdex.models.codes import ivf
from tests import planted

COUNT, DEPTH = 40_000, 20


@pytest.fixture(scope="module")
def codes():
    """Noisy copies of a hundred codes."""
    rng = np.random.default_rng(0)
    centres = rng.integers(256, size=(100, 16), dtype=np.uint8)
    return np.resize(centres, (COUNT, 16)) ^ np.packbits(rng.random((COUNT, 128)) < 0.15, axis=1)


@pytest.fixture(scope="module")
def scan(codes):
    return IVFScan.build(codes)


@pytest.fixture
def frugal(monkeypatch):
    """A query reads about a tenth of these codes, as it would of millions."""
    monkeypatch.setattr(ivf, "_READ_PER_ROOT", 20)
    monkeypatch.setattr(ivf, "_READ_PER_PLACE", 2)


def scorers(codes):
    rng = np.random.default_rng(1)
    return [CodeScorer.linear(signs(code) + rng.normal(0, 0.5, 128)) for code in codes[:20]]


@pytest.mark.parametrize("share", [1, 0.3, 0.01, 0.0002])
def test_the_best_allowed_codes_are_found(codes, scan, frugal, share):
    wanted = np.random.default_rng(2).random(COUNT) < share
    allowed, recalls = Allowed(np.arange(COUNT, dtype=np.int32), wanted), []
    for scorer in scorers(codes):
        best = np.flatnonzero(wanted)[np.argsort(-scorer.score(codes[wanted]))[:DEPTH]]
        found = scan.top(scorer, DEPTH, allowed)
        assert wanted[found].all() and len(found) >= len(best)
        recalls.append(np.isin(best, found).mean())
    assert np.mean(recalls) >= 0.9


def test_a_filter_that_leaves_only_distant_codes_still_fills_the_page(codes, scan, frugal):
    scorer = scorers(codes)[0]
    scores = scorer.score(codes)
    wanted = scores < np.quantile(scores, 0.02)
    found = scan.top(scorer, DEPTH, Allowed(np.arange(COUNT, dtype=np.int32), wanted))
    assert len(found) >= DEPTH and wanted[found].all()


def test_a_query_reads_only_some_lists(codes, scan, frugal, monkeypatch):
    read, real = [], ivf.nearest_codes
    monkeypatch.setattr(
        ivf, "nearest_codes", lambda *a: read.append(np.diff(a[1]).sum()) or real(*a)
    )
    scan.top(scorers(codes)[0], DEPTH)
    assert 0 < sum(read) <= COUNT / 5


def saved(path):
    return [file.name for file in path.glob("cache/lists-*/*")]


def hits(index, **options):
    return [hit.id for hit in index.search("keel tiller", mode="semantic", **options)]


def grouped(index):
    with index._store.read() as snapshot:
        return isinstance(snapshot.code_store.base, IVFScan)


def test_an_index_groups_its_codes_once_they_are_many(learned, learned_path, monkeypatch):
    monkeypatch.setattr(ivf, "FEWEST_CODES", 1_000)
    rows = planted.records(1_200)
    learned.add(rows[:900])
    assert not saved(learned_path) and not grouped(learned)
    learned.add(rows[900:1_000])
    assert saved(learned_path) == ["1000.lists"]

    learned.add([{"id": "late", "text": "keel tiller", "year": 1}])
    learned.delete(gone := next(id for id in hits(learned) if id != "late"))
    assert grouped(learned) and saved(learned_path) == ["1000.lists"]
    assert "late" in hits(learned) and gone not in hits(learned)
    assert all(learned.get(id).fields["year"] > 2012 for id in hits(learned, where="year > 2012"))

    learned.add(rows[1_000:])
    assert saved(learned_path) == ["1201.lists"]
    learned.compact()
    assert saved(learned_path) == ["1200.lists"] and grouped(learned)


def test_damaged_lists_cost_only_speed(learned, learned_path, monkeypatch):
    monkeypatch.setattr(ivf, "FEWEST_CODES", 1_000)
    learned.add(planted.records(1_000))
    wanted = hits(learned)
    (file,) = learned_path.glob("cache/lists-*/*")
    file.write_bytes(file.read_bytes()[:2_000])
    with Index.open(learned_path) as index:
        assert hits(index) == wanted and not grouped(index)
        assert index.check(repair=True) == [] and grouped(index)
