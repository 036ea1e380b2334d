"""`dbn`: semantic hashing with a deep belief network (Salakhutdinov & Hinton 2007).

The lowest layer is a constrained Poisson model of a passage of L words, and binary restricted
Boltzmann machines stand on it:

    v | h ~ Poisson(L softmax(k + W h)),    P(h_j = 1 | v) = sigmoid(b_j + W_j . v)

Each is trained in turn by CD-1. The stack is then unrolled into an autoencoder and fine-tuned with
Gaussian noise added to the code layer's input, which drives the code units towards 0 and 1. A
text's code is those units, thresholded.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import BagEncoder, weighted_sums
from gistdex.models.contract import Model, import_torch_extra
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    units: int = setting(128, "code units; --bits sets it, unless that is 0", least=1, most=512)
    hidden: tuple[int, ...] = setting((256, 256), "the layers below the code", least=1, most=4096)
    words: int = setting(2_000, "most words in the vocabulary", least=2, most=30_000)
    length: float = setting(50.0, "every text's counts are scaled to this L", least=1)
    noise: float = setting(2.0, "standard deviation of the noise in fine-tuning")
    batch: int = setting(128, "passages in a step", least=1, most=1024)
    steps: int = setting(0, "steps of fine-tuning; 0 chooses by the collection's size")
    pretraining: float = setting(0.5, "steps of CD-1 for each layer, as a share of those")
    rate: float = setting(0.003, "Adam's first learning rate, which falls linearly to 0")


@dataclass(frozen=True, eq=False)
class BeliefNetwork(BagEncoder):
    """The trained network, which needs only NumPy."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]
    length: float

    signs_are_bits: ClassVar[bool] = True

    def infer(self, words: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """2 P(unit = 1) - 1 for each code unit."""
        v = np.log1p(counts) * self.vocabulary.idf[words]
        v *= self.length / v.sum(axis=1, keepdims=True)
        h = _sigmoid(weighted_sums(v, self.weights[0][words]) + self.biases[0])
        for w, b in zip(self.weights[1:], self.biases[1:], strict=True):
            h = _sigmoid(weighted_sums(h, w) + b)
        return 2 * h - 1

    def word_vectors(self) -> np.ndarray:
        return self.weights[0]

    def unit_weights(self) -> np.ndarray:
        """How each word moves each code unit, were the layers linear."""
        return np.linalg.multi_dot([*self.weights, np.eye(len(self.biases[-1]))]).T


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> BeliefNetwork:
    import_torch_extra("torch", "torch", "training dbn")
    from gistdex.models.comparison.dbn.training import train

    return BeliefNetwork(*train(corpus, settings, seed, progress), settings.length)


MODEL = Model(
    name="dbn",
    summary="semantic hashing: a deep autoencoder of bits (Salakhutdinov & Hinton 2007)",
    settings=Settings,
    encoder=BeliefNetwork,
    trainer=_train,
    bits=128,
)
