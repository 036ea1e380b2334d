"""`ttmm`: the theme topic mixture model (Keller & Bengio 2004).

    P(d) = sum_j pi_j prod_w (sum_k tau_jk beta_kw)^n(d, w)

A passage has one theme j, and each of its words a topic k drawn from that theme. Where LDA
integrates over all mixtures of topics, this sums over a few, so EM is exact.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import Sparse
from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import TopicEncoder, normalised, training_counts, weighted_sums
from gistdex.models.comparison.mixtures import cluster_tree, cluster_words
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    themes: int = setting(64, "values of j", least=2, most=2048)
    topics: int = setting(64, "values of k", least=2, most=2048)
    words: int = setting(20_000, "most words in the vocabulary", least=2)
    smoothing: float = setting(0.1, "added to each word's count in each topic")
    steps: int = setting(10, "steps of EM", least=1)


@dataclass(frozen=True, eq=False)
class Themes(TopicEncoder):
    """The trained mixture, whose `topics` are beta, transposed."""

    pi: np.ndarray
    tau: np.ndarray

    def shares(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """sum_j P(j | d) sum_w n(d, w) P(k | j, w), normalised."""
        beta = self.topics[words]
        p_w_j = beta @ self.tau.T
        p_j_d = _posterior(np.log(self.pi) + weighted_sums(counts, np.log(p_w_j)))
        by_word = beta * ((p_j_d[:, None] / p_w_j) @ self.tau)
        return normalised(weighted_sums(counts, by_word), axis=1)


def em_step(
    counts: Sparse, pi: np.ndarray, tau: np.ndarray, beta: np.ndarray, smoothing: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Never lowers sum_d log P(d) + smoothing sum_kw log beta_kw."""
    p_w_j = beta @ tau.T
    p_j_d = _posterior(np.log(pi) + counts @ np.log(p_w_j))
    r = (counts.T @ p_j_d) / p_w_j
    return (
        normalised(p_j_d.sum(axis=0), axis=0),
        normalised(tau * (r.T @ beta), axis=1),
        normalised(beta * (r @ tau) + smoothing, axis=0),
    )


def _posterior(logs: np.ndarray) -> np.ndarray:
    return normalised(np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -40)), axis=1)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Themes:
    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)
    themes, topics = (
        cluster_tree(counts, vocabulary.idf, leaves, rng).leaves
        for leaves in (settings.themes, settings.topics)
    )
    pi = normalised(themes.sum(axis=1), axis=0)
    tau = cluster_words((themes @ topics.T).toarray()).T
    beta = cluster_words((topics @ counts).toarray())
    for step in range(settings.steps):
        pi, tau, beta = em_step(counts, pi, tau, beta, settings.smoothing)
        progress("Learning", step + 1, settings.steps)
    return Themes(vocabulary, beta, pi, np.ascontiguousarray(tau))


MODEL = Model(Settings, Themes, _train)
