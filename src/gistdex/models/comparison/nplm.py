"""`nplm`: the neural probabilistic language model (Bengio, Ducharme, Vincent & Jauvin 2003).

    P(w | the words before it) = softmax(y)[w],    y = b + W x + U tanh(d + H x)

x joins the rows of C for those words. The model is of word order, not of documents: a text's vector
is the idf-weighted mean of its words' rows of C. Training estimates the softmax's sum by importance
sampling (Bengio & Senecal 2003).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gistdex._util.progress import Progress
from gistdex.models.contract import Model, falling_rates, import_torch_extra, require_words
from gistdex.models.gist import WordTable
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

Tensor = Any  # Only training imports torch.

_PASSES, _FEWEST_STEPS, _MOST_STEPS = 2, 200, 2_000


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(64, "width of a row of C", least=2, most=1024)
    context: int = setting(4, "words from which the next is predicted", least=1, most=32)
    hidden: int = setting(32, "hidden units", least=1, most=2048)
    words: int = setting(10_000, "most words in the vocabulary", least=2)
    samples: int = setting(128, "words drawn to estimate the softmax's sum; 0 sums over all")
    batch: int = setting(1024, "words in a step", least=1, most=16_384)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")


class Network:
    def __init__(self, unigram: Tensor, settings: Settings, generator: Any) -> None:
        """Start the network as the unigram model."""
        import torch

        words, width = len(unigram), settings.context * settings.dimensions
        self.c = 0.1 * torch.randn(words + 1, settings.dimensions, generator=generator)
        """C, whose last row stands for what comes before a passage's first word."""
        self.h = torch.randn(width, settings.hidden, generator=generator) / width**0.5
        self.d = torch.zeros(settings.hidden)
        self.output = torch.zeros(words, 1 + width + settings.hidden)
        """[b W U], a row for each word."""
        self.output[:, 0] = unigram.log()
        self.parameters = [p.requires_grad_() for p in (self.c, self.h, self.d, self.output)]

    def features(self, contexts: Tensor) -> Tensor:
        """[1, x, tanh(d + H x)], whose product with a word's row of `output` is its y."""
        import torch

        x = torch.embedding(self.c, contexts).flatten(1)
        return torch.cat([torch.ones(len(x), 1), x, self.d.addmm(x, self.h).tanh()], dim=1)

    def loss(self, contexts: Tensor, targets: Tensor) -> Tensor:
        """The mean of -log P(target | context)."""
        y = self.features(contexts) @ self.output.T
        return -y.log_softmax(dim=1)[range(len(y)), targets].mean()

    def sampled_loss(self, contexts: Tensor, targets: Tensor, drawn: Tensor, q: Tensor) -> Tensor:
        """`loss`, with the softmax over only the target and words `drawn` with probabilities q."""
        import torch

        features, rows = self.features(contexts), torch.cat([targets, drawn])
        own, others = torch.embedding(self.output, rows).split([len(targets), len(drawn)])
        y_own = (features * own).sum(dim=1) - q[targets].log()
        y_others = features @ others.T - q[drawn].log()
        return (y_own.logaddexp(y_others.logsumexp(dim=1)) - y_own).mean()


def examples(corpus: Corpus, places: np.ndarray, context: int) -> tuple[Tensor, Tensor]:
    """The words before each of these places in the corpus, and the words at them."""
    import torch

    before = places[:, None] - np.arange(1, context + 1)
    starts = corpus.offsets[corpus.offsets.searchsorted(places, "right") - 1]
    contexts = np.where(before >= starts[:, None], corpus.tokens[before.clip(0)], len(corpus.terms))
    return torch.from_numpy(contexts).long(), torch.from_numpy(corpus.tokens[places]).long()


def train(
    corpus: Corpus, settings: Settings, seed: int, progress: Progress
) -> tuple[Vocabulary, Network]:
    torch = import_torch_extra("torch", "torch", "training nplm")
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    corpus = vocabulary.restrict(corpus)
    size = len(corpus.tokens)
    unigram = torch.from_numpy(np.bincount(corpus.tokens) / size).float()
    network = Network(unigram, settings, generator)
    optimiser = torch.optim.Adam(network.parameters, fused=True)
    steps = settings.steps or min(max(_PASSES * size // settings.batch, _FEWEST_STEPS), _MOST_STEPS)
    for rate in falling_rates(settings.rate, steps, progress):
        batch = examples(corpus, rng.integers(size, size=settings.batch), settings.context)
        if 0 < settings.samples < len(vocabulary):
            drawn = torch.multinomial(unigram, settings.samples, True, generator=generator)
            loss = network.sampled_loss(*batch, drawn, unigram)
        else:
            loss = network.loss(*batch)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
    return vocabulary, network


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> WordTable:
    vocabulary, network = train(corpus, settings, seed, progress)
    table = network.c.detach().numpy()[:-1]
    # Without its mean, which every text would share.
    mean = np.average(table, axis=0, weights=vocabulary.weights(corpus).sum(axis=0))
    return WordTable(vocabulary, table - mean)


MODEL = Model(Settings, WordTable, _train)
