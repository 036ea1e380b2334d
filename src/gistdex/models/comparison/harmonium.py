"""`harmonium`: the exponential family harmonium (Welling, Rosen-Zvi & Hinton 2004).

A word's count falls in one of a few bins, and x_ik is 1 if word i is in bin k:

    P(x_ik = 1 | h) ~ exp(a_ik + W_ik . h),    h | x ~ N(b + W x, I)

The bin of absent words has a = W = 0, so a text's vector W x costs only the words that it has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import BagEncoder, training_counts
from gistdex.models.comparison.descent import ContrastiveSettings, Units, contrastive_divergence
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings(ContrastiveSettings):
    bins: int = setting(2, "a word's states besides absence: 1, 2-3, 4-7 ...", least=1, most=8)


@dataclass(frozen=True, eq=False)
class Harmonium(BagEncoder):
    w: np.ndarray
    """(bins, vocabulary, units)."""
    a: np.ndarray
    b: np.ndarray

    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return self.w[_bin(counts, len(self.w)), words].sum(axis=1)

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        """A query names a word once, but wants passages that have it in any bin."""
        words, _ = self.vocabulary.bag(terms)
        return unit_rows(self.w[:, words].sum(axis=(0, 1))) if len(words) else None

    def word_vectors(self) -> np.ndarray:
        return self.w.sum(axis=0)


def _bin(counts: np.ndarray, bins: int) -> np.ndarray:
    return np.minimum(np.frexp(counts)[1], bins) - 1


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Harmonium:
    from scipy.sparse import csr_array

    rng = np.random.default_rng(seed)
    vocabulary, counts = training_counts(corpus, settings.words)
    shape = bins, words = settings.bins, len(vocabulary)
    states = _bin(counts.data, bins) * words + counts.indices
    x = csr_array(
        (np.ones_like(counts.data), states, counts.indptr), shape=(counts.shape[0], bins * words)
    )
    seen = x.sum(axis=0).reshape(shape)
    a = np.log((seen + 0.1) / (x.shape[0] - seen.sum(axis=0) + 0.1)).ravel()

    def draw_categories(logits: np.ndarray) -> np.ndarray:
        odds = np.exp(np.minimum(logits, 30)).reshape(-1, *shape)
        left = rng.random((len(odds), words), np.float32) * (1 + odds.sum(axis=1))
        for k in range(bins):
            drawn = (left >= 0) & (left < odds[:, k])
            left -= odds[:, k]
            odds[:, k] = drawn
        return odds.reshape(logits.shape)

    units = Units(
        draw_visible=draw_categories,
        draw_hidden=lambda mean: mean + rng.standard_normal(mean.shape, np.float32),
        mean_hidden=lambda mean: mean,
    )
    w, a, b = contrastive_divergence(x, a, units, settings, rng, progress)
    return Harmonium(vocabulary, w.reshape(*shape, -1), a.reshape(shape), b)


MODEL = Model(Settings, Harmonium, _train)
