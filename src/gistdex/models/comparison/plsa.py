"""`plsa`: probabilistic latent semantic analysis (Hofmann 1999).

    P(d, w) = P(d) sum_z P(z | d) P(w | z)

Tempered EM takes P(z | d, w) in proportion to [P(z | d) P(w | z)]^beta, and never lowers

    sum_dw n(d, w) log sum_z [P(z | d) P(w | z)]^beta

which at beta = 1 is the log-likelihood. A new text is folded in: the same EM, with P(w | z) fixed.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import Sparse
from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import TopicEncoder, normalised, training_counts
from gistdex.models.comparison.mixtures import (
    Parameters,
    cluster_tree,
    cluster_words,
    e_step,
    folded_in,
    temper,
)
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    aspects: int = setting(128, "values of z", least=2, most=4096)
    words: int = setting(30_000, "most words in the vocabulary", least=2)
    steps: int = setting(60, "most steps of EM", least=1)
    fold_in: int = setting(5, "steps of EM for a new text", least=1, most=1000)


@dataclass(frozen=True, eq=False)
class Aspects(TopicEncoder):
    beta: float
    fold_in: int

    def shares(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return folded_in(counts, self.topics[words] ** self.beta, self.beta, self.fold_in)


def em_step(counts: Sparse, parameters: Parameters, beta: float) -> Parameters:
    p_z_d, p_w_z = (p**beta for p in parameters)
    by_passage, by_word = e_step(counts, p_z_d, p_w_z)
    return normalised(p_z_d * by_passage, axis=1), normalised(p_w_z * by_word, axis=0)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Aspects:
    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)

    def start(counts: Sparse) -> Parameters:
        leaves = cluster_tree(counts, vocabulary.idf, settings.aspects, rng).leaves
        return np.ones(leaves.T.shape, np.float32), cluster_words((leaves @ counts).toarray())

    (_, p_w_z), beta = temper(counts, start, em_step, tuple, settings.steps, rng, progress)
    return Aspects(vocabulary, p_w_z, beta, settings.fold_in)


MODEL = Model(Settings, Aspects, _train)
