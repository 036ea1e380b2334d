"""`dbn`: semantic hashing with a deep belief network (Salakhutdinov & Hinton 2007).

The lowest layer is a constrained Poisson model of a passage of L words, and binary restricted
Boltzmann machines stand on it:

    v | h ~ Poisson(L softmax(k + W h)),    P(h_j = 1 | v) = sigmoid(b_j + W_j . v)

Each is trained in turn by CD-1. The stack is then unrolled into an autoencoder and fine-tuned with
Gaussian noise added to the code layer's input, which drives the code units towards 0 and 1. A
text's code is those units, thresholded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.comparison.bags import BagEncoder, weighted_sums
from gistdex.models.comparison.descent import logistic
from gistdex.models.contract import Model, falling_rates, import_torch_extra, require_words
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

Tensor = Any  # Only training imports torch.
Batches = Iterator[tuple[Tensor, float]]
"""Inputs, each with the learning rate of its step."""

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 10, 300, 3_000
_PRETRAINING_PACE = 3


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
        h = logistic(weighted_sums(v, self.weights[0][words]) + self.biases[0])
        for w, b in zip(self.weights[1:], self.biases[1:], strict=True):
            h = logistic(weighted_sums(h, w) + b)
        return 2 * h - 1

    def word_vectors(self) -> np.ndarray:
        return self.weights[0]

    def unit_weights(self) -> np.ndarray:
        """How each word moves each code unit, were the layers linear."""
        return np.linalg.multi_dot([*self.weights, np.eye(len(self.biases[-1]))]).T


@dataclass(frozen=True)
class Machine:
    """A restricted Boltzmann machine. `length` is L if its visible units are words, and else 0."""

    w: Tensor
    k: Tensor
    b: Tensor
    length: float

    def up(self, v: Tensor) -> Tensor:
        return self.b.addmm(v, self.w).sigmoid()

    def down(self, h: Tensor) -> Tensor:
        field = self.k.addmm(h, self.w.T)
        return self.length * field.softmax(dim=1) if self.length else field.sigmoid()


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> BeliefNetwork:
    torch = import_torch_extra("torch", "torch", "training dbn")
    from sklearn.preprocessing import normalize

    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    x = vocabulary.weights(corpus)
    x = settings.length * normalize(x[np.diff(x.indptr) > 0], "l1")
    steps = settings.steps or min(max(x.shape[0] // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)

    def batches(stage: str, count: int, below: list[Machine]) -> Batches:
        """Inputs as they come out of the machines `below`."""
        for rate in falling_rates(settings.rate, count, progress, stage):
            v = torch.from_numpy(x[rng.integers(x.shape[0], size=settings.batch)].toarray())
            for machine in below:
                v = machine.up(v)
            yield v, rate

    stack: list[Machine] = []
    k, length = torch.from_numpy(np.log(x.mean(axis=0), dtype=np.float32)), settings.length
    for units in (*settings.hidden, settings.units):
        w = 0.01 * torch.randn(len(k), units, generator=generator)
        machine = Machine(w, k, torch.zeros(units), length)
        stage = f"Learning layer {len(stack) + 1}"
        pretrain(machine, batches(stage, round(steps * settings.pretraining), stack), generator)
        stack.append(machine)
        k, length = torch.zeros(units), 0

    fine_tune(stack, batches("Fine-tuning", steps, []), settings.noise, generator)
    weights = tuple(machine.w.detach().numpy() for machine in stack)
    biases = tuple(machine.b.detach().numpy() for machine in stack)
    return BeliefNetwork(vocabulary, weights, biases, settings.length)


def pretrain(machine: Machine, batches: Batches, generator: Any) -> None:
    """CD-1, in which the hidden units are drawn and the visible ones take their means."""
    import torch

    adam = torch.optim.Adam([machine.w, machine.k, machine.b], fused=True)
    for v, rate in batches:
        h = machine.up(v)
        v_model = machine.down((torch.rand(h.shape, generator=generator) < h).float())
        h_model = machine.up(v_model)
        machine.w.grad = v_model.T @ h_model - v.T @ h
        machine.k.grad, machine.b.grad = (v_model - v).sum(dim=0), (h_model - h).sum(dim=0)
        adam.param_groups[0]["lr"] = rate * _PRETRAINING_PACE
        adam.step()


def fine_tune(stack: list[Machine], batches: Batches, noise: float, generator: Any) -> None:
    """The decoder starts as the encoder's transpose. The loss is the words' cross-entropy."""
    import torch

    encoder = [(machine.w, machine.b) for machine in stack]
    decoder = [(machine.w.T.contiguous().clone(), machine.k) for machine in reversed(stack)]
    parameters = [p.requires_grad_() for layer in encoder + decoder for p in layer]
    adam = torch.optim.Adam(parameters, fused=True)
    for v, rate in batches:
        h = field = v
        for depth, (w, b) in enumerate(encoder + decoder, 1):
            field = torch.addmm(b, h, w)
            if depth == len(encoder):
                field = field + noise * torch.randn(field.shape, generator=generator)
            h = field.sigmoid()
        adam.zero_grad()
        torch.nn.functional.cross_entropy(field, v).backward()
        adam.param_groups[0]["lr"] = rate
        adam.step()


MODEL = Model(Settings, BeliefNetwork, _train, bits=128)
