"""Training examples: a run of words as the query, and what is left of its passage."""

from dataclasses import dataclass

import numpy as np

from gistdex.arrays import offsets_of, ranges
from gistdex.models.gist.settings import Settings
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Batch:
    """B queries and then their B passages, each a stretch of the corpus's tokens."""

    sources: np.ndarray
    """(2B,) where each stretch begins in the corpus."""
    starts: np.ndarray
    """(2B + 1,) where each begins in `shown`."""
    shown: np.ndarray
    """Whether the model sees each token."""


def draw_batch(corpus: Corpus, settings: Settings, rng: np.random.Generator) -> Batch:
    """Every passage of the corpus must have at least two tokens."""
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
