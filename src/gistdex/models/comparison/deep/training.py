"""Greedy training, a stage at a time, and the talk's other ways of using labels."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import norm
from sklearn.preprocessing import normalize

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress, silent
from gistdex.errors import TrainingError
from gistdex.models.comparison.deep import objective
from gistdex.models.comparison.deep.objective import Affine, Head, code_of, gaussian, poisson
from gistdex.models.comparison.deep.stack import Stack, log_counts
from gistdex.models.comparison.descent import Adam, Descent, Gradient
from gistdex.models.contract import falling_rates, require_words
from gistdex.models.gist import train_broad
from gistdex.models.labelled import Labelled
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.comparison.deep import Settings

_CANDIDATE_WORDS = 100_000


def top_tfidf_words(corpus: Corpus, size: int) -> Vocabulary:
    """The words with the most summed squared TF-IDF weight. The commonest ones say far less."""
    candidates = require_words(Vocabulary.of(corpus, max(size, _CANDIDATE_WORDS)))
    mass = normalize(candidates.weights(corpus)).power(2).sum(axis=0)
    best = np.argsort(-mass, kind="stable")[:size]
    return Vocabulary([candidates.terms[column] for column in best], candidates.idf[best])


@dataclass(frozen=True)
class Inputs:
    """The training passages, as the first stage reads them."""

    vocabulary: Vocabulary
    table: np.ndarray | None
    bags: csr_array
    """log(x + 1) of each passage, times idf where there is a table."""

    @classmethod
    def of(cls, corpus: Corpus, settings: "Settings", seed: int, progress: Progress) -> Self:
        if settings.input == "gist":
            below = train_broad(corpus, seed, progress)
            return cls(below.vocabulary, below.table, below.vocabulary.weights(corpus))
        vocabulary = top_tfidf_words(corpus, settings.words)
        return cls(vocabulary, None, log_counts(vocabulary.counts(corpus), settings.most_count))

    def whole(self, passages: np.ndarray) -> Any:
        return self._read(self.bags[passages])

    def with_dropout(self, passages: np.ndarray, dropout: float, rng: np.random.Generator) -> Any:
        """The passages with words hidden at random, and the rest scaled up to make up for them."""
        bags = self.bags[passages]
        bags.data *= (rng.random(bags.nnz, np.float32) >= dropout) / np.float32(1 - dropout)
        bags.eliminate_zeros()
        return self._read(bags)

    def counts(self, passages: np.ndarray) -> np.ndarray:
        """x, which the Poisson decoder predicts."""
        return self.bags[passages].expm1().toarray()

    def shares(self, passages: np.ndarray) -> np.ndarray:
        """x / beta."""
        counts = self.counts(passages)
        return counts / counts.sum(axis=1, keepdims=True)

    def _read(self, bags: csr_array) -> Any:
        return bags if self.table is None else unit_rows(bags @ self.table)


_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 25, 200, 1_000
_SAMPLE = 2_000
_ALPHA_WHEN_ALL_LABELLED = 10.0
_FIRST_BIAS = -1.0
"""Keeps the Poisson stage's units from saturating together in the first steps."""
_DENSE_RATE, _FINETUNING_RATE = 3.0, 0.1
"""Multiples of the setting `rate`."""

Read = Callable[[Any], Any]
"""From what the first stage reads to what the stage in training does."""
Decoding = tuple[Head, Callable[[np.ndarray], np.ndarray]]
"""A decoder, and what it should give for the passages at some positions."""


def train(corpus: Corpus, settings: "Settings", seed: int, progress: Progress) -> Stack:
    if not settings.layers:
        raise TrainingError("deep needs at least one layer: give some, as in --set layers=100,20")
    inputs = Inputs.of(corpus, settings, seed, progress)
    return train_on(inputs, corpus.labels or [], settings, seed, progress)


def train_on(
    inputs: Inputs,
    labels: Sequence[tuple[str, ...]],
    settings: "Settings",
    seed: int = 0,
    progress: Progress = silent,
) -> Stack:
    trainer = Trainer(inputs, labels, settings, np.random.default_rng(seed), progress)
    for units in settings.layers:
        trainer.add_stage(units)
    if settings.labels == "finetune" and trainer.has_labels:
        trainer.finetune()
    return trainer.stack()


class Trainer:
    """Builds the stack a stage at a time."""

    def __init__(
        self,
        inputs: Inputs,
        labels: Sequence[tuple[str, ...]],
        settings: "Settings",
        rng: np.random.Generator,
        progress: Progress,
    ) -> None:
        self._inputs, self._settings, self._rng, self._progress = inputs, settings, rng, progress
        lengths = np.diff(inputs.bags.indptr)
        self._passages = np.flatnonzero(lengths)
        self._sample = rng.permutation(self._passages)[:_SAMPLE]
        if settings.labels == "ignored":
            labels = []
        self._labelled = Labelled.of([own if lengths[i] else () for i, own in enumerate(labels)])
        self.has_labels = len(self._labelled.classes) > 1
        if settings.labels == "alone" and not self.has_labels:
            raise TrainingError(
                "deep with labels=alone needs documents of two classes or more: "
                "give labels with gistdex label"
            )
        # A few labels are soon learned by heart, so they get less say than many.
        share = len(self._labelled.positions) / len(self._passages)
        self._usual_alpha = _ALPHA_WHEN_ALL_LABELLED * share
        self._steps = settings.steps or min(
            max(len(self._passages) // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS
        )
        self._encoders: list[Affine] = []
        self._classifier: Affine | None = None

    def add_stage(self, units: int) -> None:
        on_counts = not self._encoders and self._inputs.table is None
        self._encoders.append(
            self._poisson_stage(units) if on_counts else self._gaussian_stage(units)
        )

    def _poisson_stage(self, units: int) -> Affine:
        inputs, settings, width = self._inputs, self._settings, len(self._inputs.vocabulary)
        encoder = self._layer(width, units, 0.02, 0 if settings.linear else _FIRST_BIAS)
        usual = inputs.shares(self._sample).mean(axis=0)
        decoder = Head(self._layer(units, width, 0.01, np.log(usual + 0.01 / width)), poisson)
        targets = inputs.shares if settings.per_word else inputs.counts
        length = float(targets(self._sample).sum(axis=1).mean())
        rate = settings.rate if settings.adam else settings.rate / length
        self._train_stage(encoder, lambda x: x, rate, (decoder, targets), length)
        return encoder

    def _gaussian_stage(self, units: int) -> Affine:
        below = self._codes(self._inputs.whole(self._sample))
        mean, width = below.mean(axis=0), below.shape[1]
        spread = max(float((below - mean).std()), 1e-3)
        encoder = self._layer(width, units, width**-0.5)
        decoder = Head(self._layer(units, width, 0.01), gaussian)
        loss_scale = 1.0
        if not self._settings.standardise:
            # The same start, as a function of the inputs as they are.
            encoder, decoder.layer.bias[:] = _on_raw_inputs(encoder, mean, spread), mean
            mean, spread, loss_scale = np.zeros_like(mean), 1.0, spread**2

        def read(x: Any) -> np.ndarray:
            return (self._codes(x) - mean) / spread

        decoding = decoder, lambda passages: read(self._inputs.whole(passages))
        self._train_stage(encoder, read, _DENSE_RATE * self._settings.rate, decoding, loss_scale)
        return _on_raw_inputs(encoder, mean, spread)

    def _train_stage(
        self, encoder: Affine, read: Read, rate: float, decoding: Decoding, loss_scale: float
    ) -> None:
        """Train one encoder. `loss_scale` is the size of its E_R, which alpha is scaled to."""
        way, number, classifier = self._settings.labels, len(self._encoders) + 1, None
        is_top = number == len(self._settings.layers)
        if self.has_labels and (way in ("stages", "alone") or (way == "bottleneck" and is_top)):
            classifier = self._new_classifier(len(encoder.bias), loss_scale)
        decodes = None if way == "alone" else decoding
        self._descend(f"Learning stage {number}", [encoder], read, rate, decodes, classifier)

    def finetune(self) -> None:
        """Back-propagation of E_C alone through the whole stack, once a classifier fits its top."""
        classifier = self._new_classifier(self._settings.layers[-1])
        for stage, encoders, read, pace in (
            ("Learning the classifier", [], self._codes, _DENSE_RATE),
            ("Fine-tuning", self._encoders, lambda x: x, _FINETUNING_RATE),
        ):
            self._descend(stage, encoders, read, pace * self._settings.rate, None, classifier)

    def stack(self) -> Stack:
        return Stack(
            self._inputs.vocabulary,
            self._inputs.table,
            weights=tuple(encoder.weights for encoder in self._encoders),
            biases=tuple(encoder.bias for encoder in self._encoders),
            linear=self._settings.linear,
            usual_norm=float(np.median(norm(self._inputs.bags[self._sample], axis=1))),
            mean=self._codes(self._inputs.whole(self._sample)).mean(axis=0),
            classifier=tuple(self._classifier or ()),
            class_names=json.dumps(self._labelled.classes if self._classifier else []),
            exclusive=self._labelled.exclusive,
            most_count=self._settings.most_count,
        )

    def _descend(
        self,
        stage: str,
        encoders: list[Affine],
        read: Read,
        rate: float,
        decoding: Decoding | None,
        classifier: Head | None,
    ) -> None:
        """Train on batches of passages to reconstruct, followed by labelled ones to classify."""
        settings, labelled = self._settings, self._labelled
        heads = [head for head in (decoding and decoding[0], classifier) if head]
        parameters = [p for layer in (*encoders, *(head.layer for head in heads)) for p in layer]
        descent = Adam(parameters) if settings.adam else Descent(parameters)
        for falling in falling_rates(rate, self._steps, self._progress, stage):
            passages, targets = [], []
            if decoding:
                passages.append(self._passages[self._draw(len(self._passages))])
                targets.append(decoding[1](passages[0]))
            if classifier:
                drawn = self._draw(len(labelled.positions))
                passages.append(labelled.positions[drawn])
                targets.append(labelled.truth[drawn])
            shown = self._inputs.with_dropout(np.concatenate(passages), settings.dropout, self._rng)
            arguments = encoders, heads, read(shown), targets, settings.linear
            _, gradients = objective.loss_and_gradients(*arguments)
            flat = [Gradient(g) for layer in gradients for g in layer]
            descent.step(flat, [falling] * len(flat))

    def _draw(self, count: int) -> np.ndarray:
        return self._rng.choice(count, min(self._settings.batch, count), replace=False)

    def _codes(self, x: Any) -> Any:
        return code_of(x, self._encoders, self._settings.linear)

    def _new_classifier(self, units: int, loss_scale: float = 1) -> Head:
        prior = np.log(self._labelled.truth.mean(axis=0))
        self._classifier = self._layer(units, len(prior), 0.01, prior)
        energy = objective.one_of_many if self._labelled.exclusive else objective.any_of_many
        alpha = self._settings.alpha or self._usual_alpha * loss_scale
        return Head(self._classifier, energy, alpha)

    def _layer(self, inputs: int, outputs: int, spread: float, bias: Any = 0) -> Affine:
        weights = spread * self._rng.standard_normal((inputs, outputs), np.float32)
        return Affine(weights, np.full(outputs, bias, np.float32))


def _on_raw_inputs(layer: Affine, mean: np.ndarray, spread: float) -> Affine:
    """The layer that gives for x what this one gives for (x - mean) / spread."""
    weights = layer.weights / spread
    return Affine(weights, layer.bias - mean @ weights)
