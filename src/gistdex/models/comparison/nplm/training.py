"""Gradient descent, with the softmax's sum by importance sampling (Bengio & Senecal 2003)."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding

from gistdex._util.progress import Progress
from gistdex.models.contract import require_words
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.comparison.nplm import Settings

_PASSES, _FEWEST_STEPS, _MOST_STEPS = 2, 200, 2_000


class Network:
    def __init__(self, unigram: Tensor, settings: "Settings", generator: torch.Generator) -> None:
        """It starts as the unigram model."""
        words, width = len(unigram), settings.context * settings.dimensions
        self.c = 0.1 * torch.randn(words + 1, settings.dimensions, generator=generator)
        """Its last row stands for what comes before a passage's first word."""
        self.h = torch.randn(width, settings.hidden, generator=generator) / width**0.5
        self.d = torch.zeros(settings.hidden)
        self.output = torch.zeros(words, 1 + width + settings.hidden)
        """[b W U], a row for each word."""
        self.output[:, 0] = unigram.log()
        self.parameters = [p.requires_grad_() for p in (self.c, self.h, self.d, self.output)]

    def features(self, contexts: Tensor) -> Tensor:
        """[1, x, tanh(d + H x)], whose product with a word's row of `output` is its y."""
        x = embedding(contexts, self.c).flatten(1)
        return torch.cat([torch.ones(len(x), 1), x, torch.addmm(self.d, x, self.h).tanh()], dim=1)

    def loss(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The mean of -log P(target | context)."""
        return cross_entropy(self.features(contexts) @ self.output.T, targets)

    def sampled_loss(self, contexts: Tensor, targets: Tensor, drawn: Tensor, q: Tensor) -> Tensor:
        """`loss`, with the softmax over only the target and words `drawn` with probabilities q."""
        features, words = self.features(contexts), torch.cat([targets, drawn])
        sizes = [len(targets), len(drawn)]
        own, others = embedding(words, self.output).split(sizes)
        y_own = (features * own).sum(dim=1) - q[targets].log()
        y_others = features @ others.T - q[drawn].log()
        return (torch.logaddexp(y_own, y_others.logsumexp(dim=1)) - y_own).mean()


def examples(corpus: Corpus, places: np.ndarray, context: int) -> tuple[Tensor, Tensor]:
    """The words before each of these places in the corpus, and the words at them."""
    before = places[:, None] - np.arange(1, context + 1)
    starts = corpus.offsets[corpus.offsets.searchsorted(places, "right") - 1]
    contexts = np.where(before >= starts[:, None], corpus.tokens[before.clip(0)], len(corpus.terms))
    return torch.from_numpy(contexts).long(), torch.from_numpy(corpus.tokens[places]).long()


def train(
    corpus: Corpus, settings: "Settings", seed: int, progress: Progress
) -> tuple[Vocabulary, Network]:
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    corpus = vocabulary.restrict(corpus)
    size = len(corpus.tokens)
    unigram = torch.from_numpy(np.bincount(corpus.tokens) / size).float()
    network = Network(unigram, settings, generator)
    optimiser = torch.optim.Adam(network.parameters, fused=True)
    steps = settings.steps or min(max(_PASSES * size // settings.batch, _FEWEST_STEPS), _MOST_STEPS)
    for step in range(steps):
        batch = examples(corpus, rng.integers(size, size=settings.batch), settings.context)
        if 0 < settings.samples < len(vocabulary):
            drawn = torch.multinomial(unigram, settings.samples, True, generator=generator)
            loss = network.sampled_loss(*batch, drawn, unigram)
        else:
            loss = network.loss(*batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = settings.rate * (1 - step / steps)
        optimiser.step()
        progress("Learning", step + 1, steps)
    return vocabulary, network
