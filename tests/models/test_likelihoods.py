"""The Boltzmann machines' exact likelihoods, by enumeration, and NPLM's perplexity."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp

pytest.importorskip("torch")

import torch

from gistdex._util.progress import silent
from gistdex.models.comparison import nplm
from gistdex.models.comparison.dbn import Machine, pretrain
from gistdex.models.comparison.nplm import examples, train
from gistdex.text.corpus import Corpus
from tests.models.small import trained

_RNG = np.random.default_rng(0)
COUNTS = _RNG.poisson(np.array([[2, 2, 0.1, 0.1], [0.1, 0.1, 2, 2]])[np.arange(400) % 2]).clip(0, 3)
COUNTS = COUNTS[COUNTS.any(axis=1)]
FOUR_WORDS = Corpus.from_terms(np.repeat(list("abcd"), row).tolist() for row in COUNTS)


def all_states(values, units):
    return np.array(list(product(range(values), repeat=units)))


def harmonium_likelihood(model):
    """Integrating h out leaves a . x + |b + W x|^2 / 2. State 0 is absence."""
    a, w = np.insert(model.a, 0, 0, axis=0), np.insert(model.w, 0, 0, axis=0)

    def log_weight(states):
        field = model.b + w[states, np.arange(4)].sum(axis=1)
        return a[states, np.arange(4)].sum(axis=1) + (field**2).sum(axis=1) / 2

    states = np.minimum(model.vocabulary.counts(FOUR_WORDS).toarray().astype(int), 2)
    return log_weight(states).mean() - logsumexp(log_weight(all_states(3, 4)))


def rap_likelihood(model, trials):
    """Each side sums out in closed form, so the partition function is a sum over h alone."""
    x, h = model.vocabulary.counts(FOUR_WORDS).toarray(), all_states(trials + 1, len(model.b))
    hidden = trials * np.logaddexp(0, x @ model.w + model.b).sum(axis=1)
    choices = (gammaln(trials + 1) - gammaln(h + 1) - gammaln(trials - h + 1)).sum(axis=1)
    partition = logsumexp(choices + h @ model.b + np.exp(model.a + h @ model.w.T).sum(axis=1))
    return (x @ model.a - gammaln(x + 1).sum(axis=1) + hidden).mean() - partition


def assert_rises(values, by):
    assert all(later > earlier for earlier, later in pairwise(values)), values
    assert values[-1] > values[0] + by, values


def test_training_raises_the_exact_likelihood_of_a_harmonium():
    models = (trained("harmonium", FOUR_WORDS, units=2, bins=2, steps=n) for n in (1, 150, 600))
    assert_rises(list(map(harmonium_likelihood, models)), by=0.5)


def test_training_raises_the_exact_likelihood_of_rap():
    models = (trained("rap", FOUR_WORDS, units=2, trials=2, steps=n) for n in (1, 80, 600))
    assert_rises([rap_likelihood(model, trials=2) for model in models], by=0.5)


@pytest.mark.parametrize("length", [0, 4], ids=["binary", "words"])
def test_pretraining_raises_the_exact_likelihood_of_a_layer_of_dbn(length):
    """Given its length, a passage's Poisson counts are multinomial."""
    states = all_states(length + 1 if length else 2, 4)
    states = states[states.sum(axis=1) == length] if length else states
    rng = np.random.default_rng(0)
    v = rng.multinomial(length, COUNTS / COUNTS.sum(axis=1)[:, None]) if length else COUNTS > 0
    generator = torch.Generator().manual_seed(0)
    w = 0.01 * torch.randn(4, 3, generator=generator)
    machine = Machine(w, torch.zeros(4), torch.zeros(3), length)

    def log_weight(v):
        w, k, b = (p.numpy() for p in (machine.w, machine.k, machine.b))
        return v @ k + np.logaddexp(0, v @ w + b).sum(axis=1) - gammaln(v + 1).sum(axis=1)

    values = []
    for steps in (0, 10, 25):  # CD-1 only approximates the gradient, and wanders near the top.
        pretrain(machine, iter([(torch.tensor(v).float(), 0.02)] * steps), generator)
        values.append(log_weight(v).mean() - logsumexp(log_weight(states)))
    assert_rises(values, by=0.5)


def test_noise_in_fine_tuning_drives_the_code_units_to_0_and_1(corpus):
    def doubt(noise):
        small = {"units": 32, "hidden": (), "steps": 200, "batch": 32, "rate": 0.01, "length": 5}
        model = trained("dbn", corpus, pretraining=0.1, noise=noise, **small)
        counts = model.vocabulary.counts(corpus).toarray()
        words = np.broadcast_to(np.arange(counts.shape[1]), counts.shape)
        return 1 - np.abs(model.infer(words, counts)).mean()

    assert doubt(4) < 0.7 * doubt(0)


@pytest.mark.parametrize("samples", [0, 10], ids=["full softmax", "sampled"])
def test_nplm_beats_the_held_out_perplexity_of_a_unigram_model(samples):
    """Each word is one to three places after the last, so order is all there is to learn."""
    walks = np.random.default_rng(0).integers(1, 4, (300, 30)).cumsum(axis=1) % 30
    seen, held_out = (
        Corpus.from_terms(part.astype(str).tolist()) for part in np.split(walks, [250])
    )
    settings = nplm.Settings(dimensions=8, samples=samples, batch=128, steps=200, rate=0.03)
    vocabulary, network = train(seen, settings, 0, silent)
    seen, held_out = vocabulary.restrict(seen), vocabulary.restrict(held_out)

    unigram = np.bincount(seen.tokens) / len(seen.tokens)
    loss = network.loss(*examples(held_out, np.arange(len(held_out.tokens)), settings.context))
    assert np.exp(-np.log(unigram[held_out.tokens]).mean()) > 28
    assert 2.9 < loss.exp().item() < 5
