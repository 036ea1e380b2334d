"""The mathematics of the mixture models and of LSA, against dense, slow versions."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import digamma, logsumexp
from sklearn.decomposition import LatentDirichletAllocation

from gistdex.models.comparison import hplsa, plsa, ttmm
from gistdex.models.comparison.bags import normalised
from gistdex.models.comparison.lda import exp_digamma
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from tests import planted
from tests.models.small import SETTINGS, texts_of, trained

PASSAGES, WORDS = 30, 20


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def n(rng):
    rates = rng.gamma(0.5, 1, (PASSAGES, 3)) @ rng.gamma(0.5, 1, (3, WORDS))
    return (rng.poisson(rates) + np.eye(PASSAGES, WORDS)).astype(np.float32)


def random_shares(rng, *shape):
    return rng.dirichlet(np.ones(shape[1]), shape[0]).astype(np.float32)


def assert_em_never_falls(step, parameters, objective):
    values = []
    for _ in range(25):
        values.append(objective(*(p.astype(float) for p in parameters)))
        parameters = step(parameters)
    assert all(later > earlier - 1e-6 * abs(earlier) for earlier, later in pairwise(values))
    assert values[-1] > values[0] + 10


@pytest.mark.parametrize("beta", [1.0, 0.8])
def test_tempered_em_never_lowers_the_objective_of_plsa(rng, n, beta):
    assert_em_never_falls(
        lambda parameters: plsa.em_step(csr_array(n), parameters, beta),
        (random_shares(rng, PASSAGES, 4), random_shares(rng, 4, WORDS).T.copy()),
        lambda p_z_d, p_w_z: (n * np.log(p_z_d**beta @ p_w_z.T**beta)).sum(),
    )


def test_a_step_of_plsa_is_the_one_with_the_whole_posterior(rng, n):
    p_z_d, p_w_z = random_shares(rng, PASSAGES, 4), random_shares(rng, 4, WORDS).T.copy()
    explained = n[:, :, None] * normalised((p_z_d[:, None] * p_w_z) ** 0.7, axis=2)
    found = plsa.em_step(csr_array(n), (p_z_d, p_w_z), 0.7)
    np.testing.assert_allclose(found[0], normalised(explained.sum(axis=1), axis=1), atol=1e-6)
    np.testing.assert_allclose(found[1], normalised(explained.sum(axis=0), axis=0), atol=1e-6)


@pytest.mark.parametrize("beta", [1.0, 0.8])
def test_tempered_em_never_lowers_the_objective_of_hplsa(rng, n, beta):
    paths = np.float32([[1, 1, 0, 0, 0], [1, 0, 1, 1, 0], [1, 0, 1, 0, 1]])

    def objective(p_c_d, p_v_c, p_w_v):
        assert ((p_v_c > 0) == paths).all()
        return (n * np.log(p_c_d**beta @ p_v_c**beta @ p_w_v.T**beta)).sum()

    p_v_c = paths / paths.sum(axis=1, keepdims=True)
    assert_em_never_falls(
        lambda parameters: hplsa.em_step(csr_array(n), parameters, beta),
        (random_shares(rng, PASSAGES, 3), p_v_c, random_shares(rng, 5, WORDS).T.copy()),
        objective,
    )


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_em_never_lowers_the_objective_of_ttmm(rng, n, smoothing):
    def objective(pi, tau, beta):
        by_theme = np.log(pi) + n @ np.log(beta @ tau.T)
        return logsumexp(by_theme, axis=1).sum() + smoothing * np.log(beta).sum()

    assert_em_never_falls(
        lambda parameters: ttmm.em_step(csr_array(n), *parameters, smoothing),
        (random_shares(rng, 1, 3)[0], random_shares(rng, 3, 4), random_shares(rng, 4, WORDS).T),
        objective,
    )


@pytest.mark.parametrize("model", ["plsa", "hplsa", "lda", "ttmm"])
def test_each_planted_topic_is_one_of_the_models(corpus, model):
    encoder = trained(model, corpus, **SETTINGS[model])
    terms = np.array(encoder.vocabulary.terms)
    tops = [
        set(terms[np.argsort(-w * encoder.vocabulary.idf)[:15]]) for w in encoder.unit_weights()
    ]
    for words in planted.TOPICS.values():
        assert any(top <= set(Analyzer("english").terms(words)) for top in tops)


def test_words_that_all_classes_share_settle_at_the_root_of_hplsa(corpus):
    encoder = trained("hplsa", corpus, classes=4)
    common = encoder.vocabulary.columns(Analyzer("english").terms(planted.COMMON))
    assert encoder.topics[common].sum(axis=0).argmax() == 0


@pytest.mark.parametrize("model", ["plsa", "hplsa", "lda"])
def test_folding_in_finds_the_shares_of_a_mixed_text(corpus, model):
    encoder = trained(model, corpus, **SETTINGS[model], fold_in=30)
    music, sailing = planted.TOPICS["music"], planted.TOPICS["sailing"]
    texts = [music, sailing, f"{music} {music} {music} {sailing}"]
    *pure, mixed = encoder.encode(Corpus.from_texts(texts, Analyzer("english"))) ** 2
    np.testing.assert_allclose(mixed, 0.75 * pure[0] + 0.25 * pure[1], atol=0.1)


def test_the_e_step_of_lda_is_that_of_scikit_learn(corpus):
    encoder = trained("lda", corpus, topics=6, fold_in=300)
    unseen = Corpus.from_texts(texts_of(planted.records(20, seed=1)), Analyzer("english"))
    counts = encoder.vocabulary.counts(unseen).astype(float)
    reference = LatentDirichletAllocation(
        6, doc_topic_prior=encoder.alpha, max_doc_update_iter=300, mean_change_tol=0, max_iter=0
    ).fit(counts)
    reference.exp_dirichlet_component_ = encoder.topics.T.astype(float)
    gamma = encoder.alpha + encoder.encode(unseen) ** 2 * unseen.lengths[:, None]
    np.testing.assert_allclose(gamma, reference.transform(counts, normalize=False), atol=0.02)


def test_exp_digamma():
    x = np.geomspace(0.05, 1e4, 200)
    np.testing.assert_allclose(exp_digamma(x), np.exp(digamma(x)), 2e-4)


def test_mpca_is_lda(corpus):
    one, other = (trained(model, corpus, topics=4).encode(corpus) for model in ("lda", "mpca"))
    np.testing.assert_array_equal(one, other)


def test_lsa_spans_the_top_singular_vectors(corpus):
    encoder = trained("lsa", corpus, dimensions=4)
    x = encoder.vocabulary.weights(corpus).toarray()
    top = np.linalg.svd(x / np.linalg.norm(x, axis=1, keepdims=True))[2][:4]
    np.testing.assert_allclose(encoder.table @ encoder.table.T, top.T @ top, atol=1e-3)
