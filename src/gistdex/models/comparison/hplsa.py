"""`hplsa`: hierarchical PLSA (Gaussier, Goutte, Popat & Chen 2002).

    P(d, w) = sum_c P(c) P(d | c) sum_v P(v | c) P(w | v)

A class c is a leaf of a tree, and a topic v is that leaf or one of its ancestors. So words that
several classes share settle near the root. P(c) P(d | c) is held as P(d) P(c | d). Training and
folding in are tempered EM, as in `plsa`, over the pairs (c, v).
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import Sparse
from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import TopicEncoder, normalised, training_counts, weighted_sums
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
    classes: int = setting(64, "leaves of the tree", least=2, most=1024)
    words: int = setting(30_000, "most words in the vocabulary", least=2)
    steps: int = setting(60, "most steps of EM", least=1)
    fold_in: int = setting(5, "steps of EM for a new text", least=1, most=1000)


@dataclass(frozen=True, eq=False)
class Hierarchy(TopicEncoder):
    paths: np.ndarray
    """P(v | c): (classes, topics), 0 unless v is on the path from the root to c."""
    beta: float
    fold_in: int

    def shares(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        p_w_c = self.topics[words] ** self.beta @ self.paths.T**self.beta
        return weighted_sums(folded_in(counts, p_w_c, self.beta, self.fold_in), self.paths)


def em_step(counts: Sparse, parameters: Parameters, beta: float) -> Parameters:
    p_c_d, p_v_c, p_w_v = (p**beta for p in parameters)
    by_passage, by_word = e_step(counts, p_c_d @ p_v_c, p_w_v)
    return (
        normalised(p_c_d * (by_passage @ p_v_c.T), axis=1),
        normalised(p_v_c * (p_c_d.T @ by_passage), axis=1) * (p_v_c > 0),
        normalised(p_w_v * by_word, axis=0),
    )


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Hierarchy:
    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)

    def start(counts: Sparse) -> Parameters:
        tree = cluster_tree(counts, vocabulary.idf, settings.classes, rng)
        p_v_c = tree.paths / tree.paths.sum(axis=1, keepdims=True)
        p_w_v = cluster_words(tree.paths.T @ (tree.leaves @ counts))
        return np.ones(tree.leaves.T.shape, np.float32), p_v_c, p_w_v

    (_, p_v_c, p_w_v), beta = temper(
        counts, start, em_step, lambda p: (p[0] @ p[1], p[2]), settings.steps, rng, progress
    )
    return Hierarchy(vocabulary, p_w_v, p_v_c, beta, settings.fold_in)


MODEL = Model(Settings, Hierarchy, _train)
