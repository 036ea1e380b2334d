"""Training `gist` on all cores, with closed-form gradients that touch only a batch's words."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from gistdex.models.contract import TooLittleTextError, require_words
from gistdex.models.gist import kernels
from gistdex.models.gist.batches import Batch, draw_batch
from gistdex.models.gist.settings import Settings
from gistdex.models.svd import svd_table
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.gist.torch_training import TorchTrainer

_INITIAL_SPREAD = 0.1
_MOST_THREADS = 8


# The matrices are too small for BLAS's own threads, which would only spin against ours.
@threadpool_limits.wrap(limits=1)
def train(
    corpus: Corpus, settings: Settings, seed: int, progress: Progress, device: str | None = None
) -> tuple[Vocabulary, np.ndarray]:
    rng = np.random.default_rng(seed)
    vocabulary = require_words(Vocabulary.of(corpus, settings.words))
    if settings.phrases:
        vocabulary = vocabulary.and_phrases(corpus, settings.phrases)
    corpus = vocabulary.restrict(corpus)
    corpus = corpus.select(np.flatnonzero(corpus.lengths >= 2))
    if len(corpus) < 2:
        raise TooLittleTextError("the documents share too few words to learn from: add more")
    table = _INITIAL_SPREAD * svd_table(vocabulary.weights(corpus), settings.dimensions, rng)
    steps = settings.steps or steps_for(len(corpus))
    temperature = settings.temperature or temperature_for(len(corpus))

    with _trainer(table, corpus.tokens, vocabulary.idf, temperature, device) as trainer:
        for step in range(steps):
            trainer.step(draw_batch(corpus, settings, rng), settings.rate * (1 - step / steps))
            progress("Learning", step + 1, steps)
    return vocabulary, table


def steps_for(passages: int) -> int:
    """Long training on few passages learns them by heart, and forgets their subjects."""
    return max(20, min(passages // 4, 500), min(passages // 25, 2_000))


def temperature_for(passages: int) -> float:
    """A few hundred passages can teach only broad subjects."""
    return float(np.interp(passages, [300, 1_000], [0.35, 0.2]))


@contextmanager
def _trainer(
    table: np.ndarray, tokens: np.ndarray, idf: np.ndarray, temperature: float, device: str | None
) -> Iterator["Trainer | TorchTrainer"]:
    if device:
        from gistdex.models.gist.torch_training import TorchTrainer

        trainer = TorchTrainer(table, tokens, idf, temperature, device)
        yield trainer
        trainer.finish()
    else:
        threads = min(cpu_count(), _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            yield Trainer(table, tokens, idf, temperature, pool, threads)


class Trainer:
    """Changes `table` in place, a step at a time. Each phase of a step is cut into `shares`."""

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
        self._moments = np.zeros((len(table), 2, table.shape[1]), np.float32)
        self._steps = 0

    def step(self, batch: Batch, rate: float) -> None:
        size, entries = len(batch.sources) // 2, len(batch.shown)
        ends = np.empty(2 * size, np.int64)
        bags = batch.starts, ends, np.empty(entries, np.int32), np.empty(entries, np.float32)
        vectors = np.empty((2 * size, self._table.shape[1]), np.float32)
        norms = np.empty(2 * size, np.float32)
        gradients = np.empty_like(vectors)
        errors = np.empty((size, size), np.float32)
        queries, passages = vectors[:size], vectors[size:]
        cuts = [size * share // self._shares for share in range(self._shares + 1)]

        def forward(share: int) -> None:
            for base in (0, size):
                own = base + cuts[share], base + cuts[share + 1]
                kernels.fill_bags(self._tokens, batch.shown, self._idf, *bags, batch.sources, *own)
                kernels.embed(self._table, *bags, vectors, norms, *own)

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

        self._steps += 1
        unbiased = np.sqrt(1 - kernels.BETA_2**self._steps) / (1 - kernels.BETA_1**self._steps)

        def update(share: int) -> None:
            kernels.update_words(
                self._table, self._moments, gradients, *bags,
                np.float32(rate * unbiased), share, self._shares,
            )  # fmt: skip

        for phase in (forward, back_to_queries, back_to_passages, update):
            self._in_parallel(phase)

    def _in_parallel(self, phase: Callable[[int], None]) -> None:
        others = [self._pool.submit(phase, share) for share in range(1, self._shares)]
        phase(0)
        for other in others:
            other.result()
