"""A trained classifier, and what it says of a text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gistdex.errors import TrainingError
from gistdex.models.classifier import calibration
from gistdex.models.classifier.space import Features, LinearModel
from gistdex.models.labelled import Labelled

_FURTHER_LABEL = 0.35
"""F1 is highest when a label is accepted from about half the attainable F1."""
_LEAST_KNOWN_SHARE, _ENOUGH_KNOWN = 1 / 3, 20


class Decisions(NamedTuple):
    probabilities: np.ndarray
    """(documents, classes)."""
    accepted: np.ndarray
    """bool, of the same shape. A row of False is an abstention."""


@dataclass(frozen=True, eq=False)
class Classifier:
    classes: list[str]
    counts: np.ndarray
    """How many labelled documents each class has."""
    exclusive: bool
    word_weights: np.ndarray
    topic_weights: np.ndarray
    bias: np.ndarray
    scaling: np.ndarray
    held_out: np.ndarray
    """(documents, 2): for each cross-validated document, twice its right labels, and the sum of its
    given and predicted ones. Their sums' ratio is micro-F1, which for single labels is accuracy."""
    held_out_weights: np.ndarray
    """What each of those documents weighed in training."""
    class_weights: np.ndarray | float = 1.0
    """Below 1 for a class that has more of the labels than of the collection."""

    def decide(self, features: Features, threshold: float = 0.0) -> Decisions:
        margins = LinearModel(self.word_weights, self.topic_weights, self.bias).margins(features)
        has_words = has_evidence(features) & (margins != self.bias).any(axis=1)
        probabilities = calibration.probabilities(
            margins, calibration.reliability(features), self.scaling, self.exclusive
        )
        probabilities[~has_words] = self.base_rates
        accepted = accept(probabilities, self.exclusive) & (probabilities >= threshold)
        return Decisions(probabilities.astype(np.float32), accepted & has_words[:, None])

    @property
    def base_rates(self) -> np.ndarray:
        weighted = self.counts * self.class_weights
        return weighted / weighted.sum()


def require_classes(labelled: Labelled, remedy: str) -> None:
    if len(labelled.classes) < 2:
        found = f"every label is {labelled.classes[0]!r}" if labelled.classes else "there are none"
        raise TrainingError(
            f"classifying needs labels of two classes or more, and {found}: {remedy}"
        )


def has_evidence(features: Features) -> np.ndarray:
    """Gibberish can hit on a known word or two, so a few among many unknown ones do not count."""
    known = features.known
    return (known > _LEAST_KNOWN_SHARE * features.lengths) | (known >= _ENOUGH_KNOWN)


def accept(probabilities: np.ndarray, exclusive: bool) -> np.ndarray:
    """The likeliest class, since every labelled document had one, and any others likely enough."""
    accepted = probabilities >= (np.inf if exclusive else _FURTHER_LABEL)
    accepted[np.arange(len(accepted)), probabilities.argmax(axis=1)] = True
    return accepted
