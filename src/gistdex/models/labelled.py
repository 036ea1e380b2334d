"""Labels as the matrix that a classifier learns from."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gistdex.errors import UsageError

MOST_CLASSES = 1_000


class Labelled(NamedTuple):
    positions: np.ndarray
    """Which of the texts have labels."""
    classes: list[str]
    """The labels, sorted."""
    truth: np.ndarray
    """Whether each labelled text has each class."""

    @classmethod
    def of(cls, labels: Sequence[Sequence[str]]) -> Self:
        classes = sorted({label for own in labels for label in own})
        if len(classes) > MOST_CLASSES:
            raise UsageError(
                f"there are {len(classes):,} different labels, and the limit is {MOST_CLASSES:,}: "
                "merge the rare ones, or take the labels from another field"
            )
        columns = {name: column for column, name in enumerate(classes)}
        positions = np.flatnonzero([len(own) for own in labels])
        truth = np.zeros((len(positions), len(classes)), bool)
        for row, position in zip(truth, positions.tolist(), strict=True):
            row[[columns[label] for label in labels[position]]] = True
        return cls(positions, classes, truth)

    @property
    def exclusive(self) -> bool:
        """Whether no text has more than one label."""
        return int(self.truth.sum()) == len(self.truth)
