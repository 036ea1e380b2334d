"""Training `gist` on all cores, with closed-form gradients that touch only a batch's words."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from gistdex._util.arrays import offsets_of, ranges
from gistdex._util.progress import Progress
from gistdex.models import kernels
from gistdex.models.contract import TooLittleTextError, falling_rates, require_words
from gistdex.models.svd import svd_sample, svd_table
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.gist import Settings
    from gistdex.models.gist.torch_training import TorchTrainer

_INITIAL_SPREAD = 0.1
_MOST_THREADS = 8


# The matrices are too small for BLAS's own threads, which would only spin against ours.
@threadpool_limits.wrap(limits=1)
def train(
    corpus: Corpus, settings: "Settings", seed: int, progress: Progress, device: str | None = None
) -> tuple[Vocabulary, np.ndarray]:
    rng = np.random.default_rng(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    if settings.phrases:
        vocabulary = vocabulary.and_phrases(corpus, settings.phrases)
    corpus = vocabulary.restrict(corpus)
    if corpus.lengths.min() < 2:
        corpus = corpus.select(np.flatnonzero(corpus.lengths >= 2))
    if len(corpus) < 2:
        raise TooLittleTextError
    sample = corpus.select(svd_sample(len(corpus), rng))
    table = svd_table(vocabulary.weights(sample), settings.dimensions, rng)
    table *= _INITIAL_SPREAD
    steps = settings.steps or steps_for(len(corpus))
    temperature = settings.temperature or temperature_for(len(corpus))

    with _trainer(table, corpus.tokens, vocabulary.idf, temperature, device) as trainer:
        for rate in falling_rates(settings.rate, steps, progress):
            trainer.step(draw_batch(corpus, settings, rng), rate)
        trainer.finish()
    return vocabulary, table


def steps_for(passages: int) -> int:
    """Long training on few passages learns them by heart, and forgets their subjects."""
    return max(20, min(passages // 4, 500), min(passages // 25, 2_000))


def temperature_for(passages: int) -> float:
    """A few hundred passages can teach only broad subjects."""
    return float(np.interp(passages, [300, 1_000], [0.35, 0.2]))


@dataclass(frozen=True)
class Batch:
    """B queries and then their B passages, each a span of the corpus's tokens."""

    sources: np.ndarray
    """(2B,) where each span begins in the corpus."""
    starts: np.ndarray
    """(2B + 1,) where each begins in `shown`."""
    shown: np.ndarray
    """Whether the model sees each token."""


def draw_batch(corpus: Corpus, settings: "Settings", rng: np.random.Generator) -> Batch:
    """Runs of words as queries, and what is left of their passages, of two tokens or more."""
    size = min(settings.batch, len(corpus))
    passages = rng.choice(len(corpus), size, replace=False)
    begins = corpus.offsets[passages]
    lengths = corpus.offsets[passages + 1] - begins
    runs = rng.integers(min(settings.shortest, settings.longest), settings.longest + 1, size)
    runs = np.minimum(runs, lengths // 2)
    # A text opens with its title or its subject, which is more like a query than the rest is.
    places = rng.integers(lengths - runs + 1) * (rng.random(size) >= settings.openings)

    starts = offsets_of(np.concatenate([runs, lengths]))
    shown = rng.random(starts[-1], np.float32) >= settings.dropout
    shown[: starts[size]] = True
    cut = rng.random(size) < settings.removal
    shown[ranges((starts[size:-1] + places)[cut], runs[cut])] = False
    return Batch(np.concatenate([begins + places, begins]), starts, shown)


@contextmanager
def _trainer(
    table: np.ndarray, tokens: np.ndarray, idf: np.ndarray, temperature: float, device: str | None
) -> Iterator["Trainer | TorchTrainer"]:
    if device:
        from gistdex.models.gist.torch_training import TorchTrainer

        yield TorchTrainer(table, tokens, idf, temperature, device)
    else:
        threads = min(cpu_count(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield Trainer(table, tokens, idf, temperature, pool, threads)


class Trainer:
    """Changes `table` in place, a step at a time. Each phase of a step is cut into `shares`.

    `step` returns while the pool still updates the table, so that the next batch is drawn and
    counted meanwhile. The table is up to date after `finish`.
    """

    def __init__(
        self,
        table: np.ndarray,
        tokens: np.ndarray,
        idf: np.ndarray,
        temperature: float,
        pool: ThreadPoolExecutor,
        shares: int,
    ) -> None:
        self._table, self._tokens, self._idf = table, tokens, idf
        self._temperature = temperature
        self._pool, self._shares = pool, shares
        self._moments = kernels.aligned(2, *table.shape)
        self._moments.fill(0)
        self._steps = 0
        self._phase: Callable[[int], None] = lambda share: None
        self._others: list[Future[None]] = []

    def step(self, batch: Batch, rate: float) -> None:
        size, bags = len(batch.sources) // 2, kernels.Bags(batch, self._tokens, self._idf)
        vectors, gradients = kernels.aligned(2, 2 * size, self._table.shape[1])
        norms = np.empty(2 * size, np.float32)
        errors = np.empty((size, size), np.float32)
        queries, passages = vectors[:size], vectors[size:]
        cuts = [size * share // self._shares for share in range(self._shares + 1)]
        self._steps = step = self._steps + 1

        def forward(share: int) -> None:
            for base in (0, size):
                bags.embed(self._table, vectors, norms, base + cuts[share], base + cuts[share + 1])

        def back_to_queries(share: int) -> None:
            """dL/d(q_i . d_j) = (softmax_ij - [i = j]) / (B temperature)."""
            own = slice(cuts[share], cuts[share + 1])
            error = np.matmul(queries[own] / self._temperature, passages.T, out=errors[own])
            error -= error.max(axis=1, keepdims=True)
            np.exp(error, out=error)
            scale = 1 / (size * self._temperature)
            error *= scale / error.sum(axis=1, keepdims=True)
            error[np.arange(len(error)), np.arange(own.start, own.stop)] -= scale
            np.matmul(error, passages, out=gradients[own])
            kernels.through_norm(gradients[own], vectors[own], norms[own])

        def back_to_passages(share: int) -> None:
            own = slice(size + cuts[share], size + cuts[share + 1])
            np.matmul(errors[:, cuts[share] : cuts[share + 1]].T, queries, out=gradients[own])
            kernels.through_norm(gradients[own], vectors[own], norms[own])

        def update(share: int) -> None:
            bags.update(self._table, self._moments, gradients, rate, step)

        for phase in (forward, back_to_queries, back_to_passages, update):
            self.finish()
            self._phase = phase
            self._others = [self._pool.submit(phase, share) for share in range(1, self._shares)]

    def finish(self) -> None:
        """Do this thread's share of the phase that has begun, and wait for the others."""
        self._phase(0)
        for other in self._others:
            other.result()
