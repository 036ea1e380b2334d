"""`rap`: the rate adapting Poisson model (Gehler, Holub & Welling 2006).

    x_i | h ~ Poisson(exp(a_i + W_i . h)),    h_j | x ~ Binomial(M, sigmoid(W_j . x + b_j))

A text's vector is W x. Counts are capped, as a Poisson unit cannot explain a burst of one word.
"""

from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import BagEncoder, training_counts, weighted_sums
from gistdex.models.comparison.descent import ContrastiveSettings, Units, contrastive_divergence
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings(ContrastiveSettings):
    trials: int = setting(4, "M, the most that a hidden unit can count", least=1, most=1000)
    cap: int = setting(3, "the most that a word counts in one passage", least=1, most=1000)
    rate: float = setting(0.02, "the first learning rate, which falls linearly to 0")


@dataclass(frozen=True, eq=False)
class PoissonHarmonium(BagEncoder):
    w: np.ndarray
    """(vocabulary, units)."""
    a: np.ndarray
    b: np.ndarray
    cap: int

    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return weighted_sums(np.minimum(counts, self.cap), self.w[words])

    def word_vectors(self) -> np.ndarray:
        return self.w


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> PoissonHarmonium:
    from scipy.special import expit

    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)
    x, m = counts.minimum(settings.cap), settings.trials
    # Rates far beyond the data's come only from early, wild weights, and would run away.
    ceiling = np.log(2 * settings.cap, dtype=np.float32)
    units = Units(  # h is measured from M / 2, which only moves a.
        draw_visible=lambda log: rng.poisson(np.exp(np.fmin(log, ceiling))).astype(np.float32),
        draw_hidden=lambda field: (rng.binomial(m, expit(field)) - m / 2).astype(np.float32),
        mean_hidden=lambda field: m * expit(field) - m / 2,
    )
    a = np.log(x.mean(axis=0), dtype=np.float32)
    w, a, b = contrastive_divergence(x, a, units, settings, rng, progress)
    return PoissonHarmonium(vocabulary, w, a - m / 2 * w.sum(axis=1), b, settings.cap)


MODEL = Model(Settings, PoissonHarmonium, _train)
