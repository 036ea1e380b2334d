"""Greedy pre-training of the machines, then fine-tuning of the unrolled network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor

from gistdex._util.progress import Progress
from gistdex.models.contract import require_words
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.comparison.dbn import Settings

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 10, 300, 3_000
_PRETRAINING_PACE = 3


@dataclass(frozen=True)
class Machine:
    """A restricted Boltzmann machine. `length` is L if its visible units are words, and else 0."""

    w: Tensor
    k: Tensor
    b: Tensor
    length: float

    def up(self, v: Tensor) -> Tensor:
        return torch.addmm(self.b, v, self.w).sigmoid()

    def down(self, h: Tensor) -> Tensor:
        field = torch.addmm(self.k, h, self.w.T)
        return self.length * field.softmax(dim=1) if self.length else field.sigmoid()


def train(
    corpus: Corpus, settings: "Settings", seed: int, progress: Progress
) -> tuple[Vocabulary, tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The vocabulary, and each layer's weights and biases."""
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    x = vocabulary.weights(corpus)
    x = settings.length * normalize(x[np.diff(x.indptr) > 0], "l1")
    steps = settings.steps or min(max(x.shape[0] // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)

    def batches(stage: str, count: int, below: list[Machine]) -> Iterator[tuple[Tensor, float]]:
        """Inputs as they come out of the machines `below`, each with its learning rate."""
        for step in range(count):
            v = torch.from_numpy(x[rng.integers(x.shape[0], size=settings.batch)].toarray())
            for machine in below:
                v = machine.up(v)
            yield v, settings.rate * (1 - step / count)
            progress(stage, step + 1, count)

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
    return vocabulary, weights, biases


def pretrain(
    machine: Machine, batches: Iterator[tuple[Tensor, float]], generator: torch.Generator
) -> None:
    """CD-1, in which the hidden units are drawn and the visible ones take their means."""
    adam = torch.optim.Adam([machine.w, machine.k, machine.b], fused=True)
    for v, rate in batches:
        h = machine.up(v)
        v_model = machine.down((torch.rand(h.shape, generator=generator) < h).float())
        h_model = machine.up(v_model)
        machine.w.grad = v_model.T @ h_model - v.T @ h
        machine.k.grad, machine.b.grad = (v_model - v).sum(dim=0), (h_model - h).sum(dim=0)
        adam.param_groups[0]["lr"] = rate * _PRETRAINING_PACE
        adam.step()


def fine_tune(
    stack: list[Machine],
    batches: Iterator[tuple[Tensor, float]],
    noise: float,
    generator: torch.Generator,
) -> None:
    """The decoder starts as the encoder's transpose. The loss is the words' cross-entropy."""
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
