"""`lda`: latent Dirichlet allocation (Blei, Ng & Jordan 2003).

    theta_d ~ Dirichlet(alpha),    z ~ theta_d,    w ~ beta_z

scikit-learn fits it by online variational Bayes. A text's topic shares come from the variational
E-step, written out here so that a search need not import scikit-learn:

    phi_wz ~ exp(E log theta_z + E log beta_zw),    gamma_z = alpha + sum_w n(w) phi_wz

`mpca`, multinomial PCA (Buntine 2002), is the same model, written for counts and not for a sequence
of words: m ~ Dirichlet(alpha), x ~ Multinomial(L, Omega m), with m for theta and Omega for beta.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import TopicEncoder, normalised, ratios, training_counts
from gistdex.models.comparison.mixtures import cluster_tree, cluster_words
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus

_VISITS, _MOST_PASSES, _BATCH = 10_000, 4, 1_024


@dataclass(frozen=True)
class Settings:
    topics: int = setting(64, "values of z", least=2, most=2048)
    words: int = setting(20_000, "most words in the vocabulary", least=2)
    alpha: float = setting(0.5, "the prior on a passage's topics", least=0.001, most=1)
    eta: float = setting(0.1, "the prior on a topic's words", least=0.02, most=1)
    passes: int = setting(0, "passes over the passages; 0 chooses by their number")
    fold_in: int = setting(10, "rounds of the E-step for a text", least=1, most=1000)


@dataclass(frozen=True, eq=False)
class Allocation(TopicEncoder):
    """The trained model, whose `topics` are exp(E log beta)."""

    alpha: float
    fold_in: int

    def shares(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        beta = self.topics[words]
        gamma = np.ones((len(words), self.topics.shape[1]), np.float32)
        for _ in range(self.fold_in):
            theta = exp_digamma(gamma)
            gamma = self.alpha + theta * ratios(counts, beta, theta)
        return normalised(gamma - self.alpha, axis=1)


def exp_digamma(x: np.ndarray) -> np.ndarray:
    """exp(psi(x)) to four digits, by psi(x) = psi(x + 1) - 1 / x and an asymptotic series."""
    y = x + 2.5
    return (y + 1 / (24 * y)) * np.exp(-np.minimum(1 / x + 1 / (x + 1) + 1 / (x + 2), 40))


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Allocation:
    from scipy.special import digamma
    from sklearn.decomposition import LatentDirichletAllocation

    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)
    passages = counts.shape[0]
    leaves = cluster_tree(counts, vocabulary.idf, settings.topics, rng).leaves
    lda = LatentDirichletAllocation(
        leaves.shape[0],
        doc_topic_prior=settings.alpha,
        topic_word_prior=settings.eta,
        learning_offset=1,
        learning_decay=0.5,
        max_doc_update_iter=settings.fold_in,
        total_samples=passages,
        batch_size=_BATCH,
        random_state=seed,
    )
    # From scikit-learn's random start, many more passes end in worse topics.
    lda.partial_fit(counts[:1])
    start = cluster_words((leaves @ counts).toarray()).T * (counts.sum() / leaves.shape[0])
    lda.components_[:] = start = start + settings.eta
    lda.exp_dirichlet_component_[:] = np.exp(digamma(start) - digamma(start.sum(axis=1))[:, None])

    passes = settings.passes or min(_VISITS // passages + 1, _MOST_PASSES)
    for done in range(passes):
        for batch in np.array_split(rng.permutation(passages), -(-passages // _BATCH)):
            lda.partial_fit(counts[batch])
            progress("Learning", done, passes)
    beta = np.maximum(lda.exp_dirichlet_component_.T, 1e-15, order="C", dtype=np.float32)
    return Allocation(vocabulary, beta, settings.alpha, settings.fold_in)


MODEL = Model(Settings, Allocation, _train)
