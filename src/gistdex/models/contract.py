"""What every model is: settings, a trainer, and the encoder that the trainer returns.

A search loads the model's module, so a module imports SciPy, scikit-learn or torch only inside
the functions that train or that encode documents.
"""

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from gistdex._util.progress import Progress, silent
from gistdex.errors import TrainingError, import_extra
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.pretrained.embedder import Embedder

_RUNAWAY = 1e12
"""A weight this large overflows float32 once it is multiplied and squared."""


@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    """A trained model. Its further fields are arrays, tuples of arrays or JSON scalars."""

    vocabulary: Vocabulary

    dot_product: ClassVar[bool] = True
    """Whether `score` is ``vectors @ query``, which lets the SIMD scan compute it."""

    signs_are_bits: ClassVar[bool] = False
    """Whether the signs of a vector are its code. The model's setting `units` is their number."""

    keyword_weight: ClassVar[float | None] = None
    """The keywords' share of a hybrid score that suits it, if that is not the usual one."""

    @cached_property
    def embedder(self) -> "Embedder | None":
        """The pretrained network that it uses, if any. An index caches its embeddings."""
        return None

    @abstractmethod
    def encode(self, corpus: Corpus) -> np.ndarray:
        """The passages' vectors: float32, (passages, dimensions).

        A passage's vector does not depend on the others, and is zeros if it has no known term.
        """

    @abstractmethod
    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        """What `score` takes, or None if no term is known. `text` is the query as typed."""

    def score(self, query: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """How well each of `vectors` answers the query: (passages,)."""
        return vectors @ query

    def vectors_at(self, columns: np.ndarray) -> np.ndarray:
        """Some of the `word_vectors`."""
        return self.word_vectors()[columns]

    @abstractmethod
    def word_vectors(self) -> np.ndarray:
        """A vector for each word of the vocabulary, such that related words have a high cosine."""

    def unit_weights(self) -> np.ndarray:
        """How strongly each word belongs to each topic or unit: (units, vocabulary)."""
        return self.word_vectors().T

    def compacted(self) -> Self:
        """The encoder as an index stores it: perhaps smaller, with nearly the same vectors."""
        return self

    def parameters(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "vocabulary"}


@dataclass(frozen=True)
class Model:
    """A kind of model. `registry.model_named` gives each its name and summary."""

    settings: type[Any]
    """A frozen dataclass whose fields are made by `settings.setting`."""
    encoder: type[Encoder]
    trainer: Callable[[Corpus, Any, int, Progress], Encoder]
    """Takes the corpus, the settings, a seed and where to report progress."""
    bits: int = 0
    """The size of code that suits it. 0 keeps real values."""
    uses_labels: bool = False
    embedder: "Callable[[Any], Embedder] | None" = None
    """From the settings, the encoder's `embedder`, so that it can be used before training."""
    name: str = "the model"
    summary: str = ""

    def train(
        self,
        corpus: Corpus,
        settings: Any = None,
        seed: int = 0,
        progress: Progress = silent,
        bits: int = 0,
    ) -> Encoder:
        """Run the trainer. A model that learns its own bits must be told how many `bits`."""
        settings = settings or self.settings()
        if bits and self.encoder.signs_are_bits:
            settings = replace(settings, units=bits)
        with np.errstate(over="ignore", invalid="ignore"):
            encoder = self.trainer(corpus, settings, seed, progress)
        for value in encoder.parameters().values():
            for array in value if isinstance(value, tuple) else (value,):
                if isinstance(array, np.ndarray) and not (np.abs(array) < _RUNAWAY).all():
                    raise TrainingError(
                        f"training {self.name} diverged: lower its rate, as in --set rate=0.001"
                    )
        return encoder


class TooLittleTextError(TrainingError):
    """The passages share too few words to learn anything from."""

    def __init__(self, message: str = "the documents share too few words to learn from: add more"):
        super().__init__(message)


def require_words(vocabulary: Vocabulary) -> Vocabulary:
    if len(vocabulary) < 2:
        raise TooLittleTextError
    return vocabulary


def falling_rates(
    first: float, steps: int, progress: Progress, stage: str = "Learning"
) -> Iterator[float]:
    """Each step's learning rate, falling linearly to 0. A step is reported once it is done."""
    for step in range(steps):
        yield first * (1 - step / steps)
        progress(stage, step + 1, steps)


def import_torch_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """`import_extra`, for torch or a module that imports it. The user's own variables win.

    On macOS the wheels of torch and scikit-learn each bundle a copy of libomp. With two copies
    in one process, the second aborts as it starts, or a worker thread crashes inside the wrong copy
    (pytorch/pytorch issues 121101 and 149201). A runtime that has one thread starts no workers.
    """
    if sys.platform == "darwin" and "torch" not in sys.modules:
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    return import_extra(module, extra, purpose)
