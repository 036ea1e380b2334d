"""NNTR against the paper's equations."""

from dataclasses import fields, replace

import numpy as np
import pytest

from gistdex.models.comparison.nntr import Settings
from gistdex.models.comparison.nntr.training import Sampler, loss_and_gradients, random_network
from gistdex.models.settings import parse_settings
from gistdex.text.corpus import Corpus
from tests.models.small import trained

TINY = Corpus.from_terms(map(list, ["aab", "abc", "ad", "abcdeef", "ag", "bh"]))
DEEP = {"word_hidden": "5", "document_hidden": "6,3", "hidden": "7,4", "word_outputs": 2}


def network_of(**given):
    """In float64, with biases that are not 0."""
    settings = parse_settings("nntr", Settings, {"outputs": 3, "min_passages": 1} | given)
    rng = np.random.default_rng(0)
    network = random_network(TINY, settings, rng)
    parts = {
        part: tuple(p + rng.normal(0, 0.2, p.shape) for p in getattr(network, part))
        for part in ("word", "document", "joint")
    }
    return replace(network, **parts), settings


def nntr(network, word, passage):
    """Equation 2, for the published model, one pair at a time."""

    def mlp(layers, x):
        for weights, biases in zip(layers[:-2:2], layers[1:-2:2], strict=True):
            x = np.abs(x @ weights + biases)
        return x @ layers[-2] + layers[-1]

    vocabulary = network.vocabulary
    tf_idf = vocabulary.counts(TINY).toarray()[passage] * vocabulary.idf
    both = [mlp(network.word, np.eye(len(vocabulary))[word]), mlp(network.document, tf_idf)]
    return mlp(network.joint, np.concatenate(both))[0]


@pytest.mark.parametrize("sizes", [{"hidden": "5"}, {"hidden": ""}, DEEP])
@pytest.mark.parametrize("preset", ["", "published"])
def test_gradients_agree_with_finite_differences(preset, sizes):
    network, settings = network_of(preset=preset, batch=8, pairs=3, **sizes)
    batch = Sampler(network.inputs(TINY), settings, np.random.default_rng(1)).draw()
    _, gradients = loss_and_gradients(network, batch)
    parameters = (*network.word, *network.document, *network.joint)
    rng = np.random.default_rng(2)
    for parameter, (values, rows) in zip(parameters, gradients, strict=True):
        for _ in range(3):
            nudge = 1e-6 * rng.standard_normal(parameter.shape)
            parameter += nudge
            above = loss_and_gradients(network, batch)[0]
            parameter -= 2 * nudge
            below = loss_and_gradients(network, batch)[0]
            parameter += nudge
            assert (values * nudge[rows]).sum() == pytest.approx((above - below) / 2, 1e-4, 1e-13)


def test_the_sampled_loss_is_an_unbiased_estimate_of_equation_3():
    network, settings = network_of(preset="published", batch=2_000, pairs=4, **DEEP)
    network.joint[-2][:] *= 4  # So that pairs differ, and wrong weights would show.
    occurs = network.vocabulary.counts(TINY).toarray() > 0
    scores = np.reshape([nntr(network, w, d) for d, w in np.ndindex(occurs.shape)], occurs.shape)
    hinge = np.maximum(1 - np.where(occurs, scores, -scores), 0)
    exact = hinge[~occurs].mean() + hinge.mean(axis=0, where=occurs).mean()

    def error_in_standard_errors(settings):
        sampler = Sampler(network.inputs(TINY), settings, np.random.default_rng(3))
        losses = [loss_and_gradients(network, sampler.draw())[0] for _ in range(60)]
        return abs(np.mean(losses) - exact) / (np.std(losses) / len(losses) ** 0.5)

    assert error_in_standard_errors(settings) < 3
    assert error_in_standard_errors(replace(settings, balance=0)) > 5
    assert error_in_standard_errors(replace(settings, even_passages=True)) > 5


def test_a_query_scores_the_mean_over_its_words():
    network, _ = network_of(preset="published", **DEEP)
    words = network.vocabulary.columns(["b", "e", "e"])
    expected = [np.mean([nntr(network, w, d) for w in words]) for d in range(len(TINY))]
    scores = network.score(network.encode_query(["b", "e", "unknown", "e"]), network.encode(TINY))
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_word_that_comes_in_bursts_weighs_more_in_a_query():
    network, _ = network_of(burstiness=1)
    # Each is in one passage, where e occurs twice.
    assert network.encode_query(["e", "f"])[:, 0] == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize(("preset", "hidden"), [("retrieval", 25), ("filtering", 10)])
def test_the_presets_are_the_two_architectures(corpus, preset, hidden):
    network = trained("nntr", corpus, preset=preset, steps=1)
    words = len(network.vocabulary)
    shapes = [
        w.shape for part in (network.word, network.document, network.joint) for w in part[::2]
    ]
    assert shapes == [(words, 10), (words, 10), (20, hidden), (hidden, 1)]


def test_the_published_preset_turns_off_every_departure():
    names = [field.name for field in fields(Settings)]
    published = parse_settings("nntr", Settings, {"preset": "published"})
    departures = names[names.index("svd_start") :]
    assert [n for n in departures if getattr(published, n) == getattr(Settings(), n)] == []


def test_the_published_model_learns_planted_topics_from_a_random_start(corpus):
    network = trained("nntr", corpus, preset="published", steps=400, batch=16, pairs=8)
    scores = network.score(network.encode_query(["mast", "keel"]), network.encode(corpus))
    assert (np.argsort(-scores)[:60] % 4 == 2).mean() > 0.9
