"""The compiled parts of learning `gist`, against slow and obvious references."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from scipy.special import log_softmax

from gistdex._util.arrays import unit_rows
from gistdex.models import near, svd
from gistdex.models.gist import Settings
from gistdex.models.gist.training import Trainer, draw_batch
from gistdex.models.kernels import Bags, Sparse
from gistdex.text.corpus import Corpus

WORDS, WIDTH, TEMPERATURE = 30, 19, 0.2


@pytest.fixture
def corpus():
    rng = np.random.default_rng(0)
    return Corpus.from_terms(rng.integers(WORDS, size=n).astype(str) for n in range(2, 42))


def bags(corpus, batch):
    for source, start, end in zip(batch.sources, batch.starts, batch.starts[1:], strict=False):
        yield corpus.tokens[source : source + end - start][batch.shown[start:end]]


def loss(table, idf, corpus, batch):
    counts = np.array([np.bincount(bag, minlength=WORDS) for bag in bags(corpus, batch)])
    sums = (np.log1p(counts) * idf) @ table
    queries, passages = np.split(sums / np.sqrt((sums**2).sum(1, keepdims=True) + 1e-12), 2)
    return -log_softmax(queries @ passages.T / TEMPERATURE, axis=1).diagonal().mean()


def slope(function, table):
    nudges = 1e-5 * np.eye(table.size).reshape(-1, *table.shape)
    return (
        np.reshape([function(table + n) - function(table - n) for n in nudges], table.shape) / 2e-5
    )


@pytest.mark.parametrize("shares", [1, 2, 3])
def test_steps_are_adam_on_the_finite_difference_gradient(corpus, shares):
    rng = np.random.default_rng(1)
    table, idf = rng.standard_normal((WORDS, WIDTH), np.float32), 1 + rng.random(WORDS, np.float32)
    twin, m, v = table.astype(float), 0, 0
    with ThreadPoolExecutor(shares) as pool:
        trainer = Trainer(table, corpus.tokens, idf, TEMPERATURE, pool, shares)
        for step in (1, 2, 3):
            batch = draw_batch(corpus, Settings(batch=32), rng)
            trainer.step(batch, 0.1)
            g = slope(lambda t, batch=batch: loss(t, idf, corpus, batch), twin)
            m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g**2
            twin -= 0.1 * np.sqrt(1 - 0.999**step) / (1 - 0.9**step) * m / (np.sqrt(v) + 1e-8)
        trainer.finish()
    np.testing.assert_allclose(table, twin, atol=2e-3)


def test_a_query_is_a_run_of_words_that_its_passage_then_lacks():
    corpus = Corpus.from_terms([f"{d}-{i}" for i in range(2 + d)] for d in range(50))
    batch = draw_batch(corpus, Settings(removal=1, dropout=0), np.random.default_rng(0))
    drawn = list(bags(corpus, batch))
    wholes = {tuple(tokens) for tokens in np.split(corpus.tokens, corpus.offsets[1:-1])}
    for query, passage in zip(drawn[:50], drawn[50:], strict=True):
        assert 1 <= len(query) <= 16 and (np.diff(query) == 1).all()
        wholes.remove(tuple(sorted([*query, *passage])))


def test_a_word_that_fills_a_passage_is_weighted_as_in_a_search():
    corpus = Corpus.from_terms([["pump"] * n + ["valve"] * 3 for n in range(1, 60)])
    batch = draw_batch(corpus, Settings(), np.random.default_rng(0))
    vectors, norms = np.empty((118, 2), np.float32), np.empty(118, np.float32)
    idf = np.float32([2, 3])
    Bags(batch, corpus.tokens, idf).embed(np.eye(2, dtype=np.float32), vectors, norms, 0, 118)
    counts = np.array([np.bincount(bag, minlength=2) for bag in bags(corpus, batch)])
    assert counts.max() > 32
    np.testing.assert_allclose(vectors * norms[:, None], np.log1p(counts) * idf, atol=1e-5)


@pytest.mark.parametrize("width", [1, 7, 8, 64, 139])
def test_the_sparse_product_is_that_of_scipy(width):
    rng = np.random.default_rng(width)
    matrix = random_array((50, 30), density=0.05, format="csr", dtype=np.float32, rng=rng)
    dense, out = rng.standard_normal((30, width), np.float32), np.ones((50, width), np.float32)
    Sparse(matrix).multiply(dense, out, slice(10, 80))
    np.testing.assert_allclose(out[10:], (matrix @ dense)[10:], atol=1e-6)
    assert (out[:10] == 1).all() and not np.diff(matrix.indptr)[10:].all()


def test_the_start_spans_the_top_singular_vectors(monkeypatch):
    monkeypatch.setattr(svd, "_ROWS_IN_BLOCK", 16)
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(4), np.ones((25, 15)))
    weights = csr_array((topics + 0.05 * rng.random(topics.shape)).astype(np.float32))
    before = weights.toarray()
    table = svd.svd_table(weights, 4, rng)
    exact = np.linalg.svd(unit_rows(before))[2][:4]
    assert np.linalg.svd(exact @ np.linalg.qr(table)[0])[1].min() > 0.999
    assert table.std() == pytest.approx(1, abs=0.01) and (weights.toarray() == before).all()


@pytest.mark.parametrize("words", [2, 9, 100, 333])
def test_the_neighbours_of_words_are_those_of_a_full_sort(monkeypatch, words):
    monkeypatch.setattr(near, "_TILE", 100)
    rng = np.random.default_rng(words)
    vectors = unit_rows(rng.standard_normal((words, 6), np.float32))
    cosines = vectors @ vectors.T
    expected = {
        (word, other)
        for word, row in enumerate(cosines)
        for other in np.argsort(-row)[: 2 * near.PER_WORD]
        if other != word and row[other] > 0
    }
    firsts, seconds, found = near._neighbours(vectors, rng.random(words))
    assert sorted(zip(firsts, seconds, strict=True)) == sorted(expected)
    np.testing.assert_allclose(found, cosines[firsts, seconds], atol=1e-6)
