"""The compiled training step, against a slow and obvious twin."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import log_softmax

from gistdex.models.gist import Settings
from gistdex.models.gist.batches import draw_batch
from gistdex.models.gist.training import Trainer
from gistdex.text.corpus import Corpus

WORDS, WIDTH, TEMPERATURE = 30, 5, 0.2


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
            twin -= 0.1 * m / (1 - 0.9**step) / np.sqrt(v / (1 - 0.999**step))
    np.testing.assert_allclose(table, twin, atol=2e-3)


def test_a_query_is_a_run_of_words_that_its_passage_then_lacks():
    corpus = Corpus.from_terms([f"{d}-{i}" for i in range(2 + d)] for d in range(50))
    batch = draw_batch(corpus, Settings(removal=1, dropout=0), np.random.default_rng(0))
    drawn = list(bags(corpus, batch))
    wholes = {tuple(tokens) for tokens in np.split(corpus.tokens, corpus.offsets[1:-1])}
    for query, passage in zip(drawn[:50], drawn[50:], strict=True):
        assert 1 <= len(query) <= 16 and (np.diff(query) == 1).all()
        wholes.remove(tuple(sorted([*query, *passage])))
