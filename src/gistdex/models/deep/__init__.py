"""`deep`: Szummer & Ranzato's deep semi-supervised encoder.

A stack of encoders, each trained in turn beside a decoder and a linear classifier of its own:

    first stage     z = logistic(W_E log(x + 1) + b_E)    x ~ Poisson(beta exp(W_D z + b_D))
    higher stages   z = logistic(W_E x + b_E)             x ~ Normal(W_D z + b_D, sigma)

    L = E_R + alpha E_C

E_R is the decoder's negative log-likelihood, with beta the passage's length. E_C is the
classifier's cross-entropy, on labelled passages only. No gradient passes between stages.

With ``input=gist`` the Poisson stage gives way to the `gist` model's vectors, and every stage is
Gaussian.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.errors import UsageError
from gistdex.models.contract import Encoder, Model
from gistdex.models.deep.objective import Affine, class_probabilities, code_of
from gistdex.models.settings import setting
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus

MOST_COUNT = 5
"""A word counts no more often than this in one passage: a Poisson cannot explain bursts."""
PICTURE_UNITS = 3


@dataclass(frozen=True)
class Settings:
    layers: tuple[int, ...] = setting((200, 100, 50, 20), "units in each stage", least=1, most=4096)
    input: str = setting("counts", "what the first stage reads", choices=("counts", "gist"))
    words: int = setting(2000, "most words in the vocabulary, for input=counts", least=2)
    labels: str = setting(
        "stages",
        "how labels are used: at all stages, at the bottleneck, to finetune, "
        "alone (no decoder), or ignored",
        choices=("stages", "bottleneck", "finetune", "alone", "ignored"),
    )
    alpha: float = setting(0.0, "weight of the classifiers' loss; 0 chooses by the share labelled")
    linear: bool = setting(False, "leave out the logistic function")
    dropout: float = setting(0.7, "share of a passage's words hidden in training", most=0.95)
    batch: int = setting(256, "passages in a step", least=1, most=16_384)
    steps: int = setting(0, "training steps a stage; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")


@dataclass(frozen=True, eq=False)
class Stack(Encoder):
    table: np.ndarray | None
    """The `gist` word vectors that the stack stands on, if it does."""
    weights: tuple[np.ndarray, ...]
    """W_E of each stage: (inputs, units)."""
    biases: tuple[np.ndarray, ...]
    linear: bool
    usual_norm: float
    """The median length of log(x + 1) in training."""
    mean: np.ndarray
    """The mean code in training."""
    classifier: tuple[np.ndarray, ...]
    """The top stage's W_C and b_C. Empty if it saw no labels."""
    class_names: str
    """A JSON list."""
    exclusive: bool
    """Whether every labelled passage had exactly one label."""

    @property
    def classes(self) -> list[str]:
        return json.loads(self.class_names)

    def codes(self, corpus: Corpus) -> np.ndarray:
        """The top stage's z: (passages, units)."""
        return self._top(self._inputs(corpus))

    def coordinates(self, corpus: Corpus) -> np.ndarray:
        """The top units before the logistic function, which would press a picture to its edges."""
        *lower, top = map(Affine, self.weights, self.biases)
        return top(code_of(self._inputs(corpus), lower, self.linear))

    def probabilities(self, corpus: Corpus) -> np.ndarray:
        """What the top stage's classifier says: (passages, `classes`)."""
        if not self.classifier:
            raise UsageError("this deep model has no classifier: train it with labels")
        return class_probabilities(Affine(*self.classifier)(self.codes(corpus)), self.exclusive)

    def encode(self, corpus: Corpus) -> np.ndarray:
        corpus = self.vocabulary.restrict(corpus)
        return self._vectors(self.codes(corpus)) * (corpus.lengths > 0)[:, None]

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        words, counts = self.vocabulary.bag(terms)
        if not len(words):
            return None
        if self.table is not None:
            x = unit_rows((np.log1p(counts) * self.vocabulary.idf[words]) @ self.table[words])
        else:
            x = np.zeros(len(self.vocabulary), np.float32)
            x[words] = np.log1p(np.minimum(counts, MOST_COUNT))
            # Left as it is, a query's code would mostly say that the query is short.
            x = unit_rows(x) * self.usual_norm
        return self._vectors(self._top(x))

    def word_vectors(self) -> np.ndarray:
        return self.weights[0] if self.table is None else self.table

    def unit_weights(self) -> np.ndarray:
        first = self.weights[0]
        return (first if self.table is None else self.table @ first).T

    def _inputs(self, corpus: Corpus) -> np.ndarray:
        if self.table is not None:
            return unit_rows(self.vocabulary.weights(corpus) @ self.table)
        return self.vocabulary.counts(corpus).minimum(MOST_COUNT).log1p()

    def _top(self, x: np.ndarray) -> np.ndarray:
        return code_of(x, list(map(Affine, self.weights, self.biases)), self.linear)

    def _vectors(self, codes: np.ndarray) -> np.ndarray:
        """Centred, and of length 1 unless they are coordinates to draw."""
        centred = codes - self.mean
        return centred if len(self.mean) <= PICTURE_UNITS else unit_rows(centred)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Stack:
    from gistdex.models.deep.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(
    name="deep",
    summary="A stack of encoders that learns from text and from any labels it has",
    settings=Settings,
    encoder=Stack,
    trainer=_train,
    bits=32,
    uses_labels=True,
)
