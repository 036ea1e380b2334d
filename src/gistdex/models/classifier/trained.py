"""A trained classifier, and what it says of a text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, softmax

from gistdex.errors import TrainingError
from gistdex.models.classifier.space import Features, LinearModel
from gistdex.models.labelled import Labelled

_FURTHER_LABEL = 0.35
"""F1 is highest when a label is accepted from about half the attainable F1."""
_LEAST_KNOWN_SHARE, _ENOUGH_KNOWN = 1 / 3, 20


class Decisions(NamedTuple):
    probabilities: np.ndarray
    """(documents, classes)."""
    accepted: np.ndarray
    """Whether each class is given to each document. A row of False is an abstention."""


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
    """The parameters that turn margins into probabilities, from `fit_scaling`."""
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
        probabilities = calibrated(margins, reliability(features), self.scaling, self.exclusive)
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
    """Whether enough of each text's words are known. Gibberish can hit on a word or two."""
    known = features.known
    return (known > _LEAST_KNOWN_SHARE * features.lengths) | (known >= _ENOUGH_KNOWN)


def accept(probabilities: np.ndarray, exclusive: bool) -> np.ndarray:
    """The likeliest class, since every labelled document had one, and any others likely enough."""
    accepted = probabilities >= (np.inf if exclusive else _FURTHER_LABEL)
    accepted[np.arange(len(accepted)), probabilities.argmax(axis=1)] = True
    return accepted


# From an SVM's margins m to probabilities, by Platt's scaling on held-out margins.
#
#     one label a document  p = softmax(a r m)
#     several               p_k = logistic(r (s_k - mean s) + mean s + c),  s = a m + b (m - max m)
#
# r is how far the text can be relied on. All classes share a, b and c, so a rare class needs no
# held-out examples of its own, and a prior stands in where held-out margins are few or none.

_USUAL_KNOWN_SHARE = 0.5
_SLOPE_PER_NAT = 2.2
_SEVERAL_PRIOR = 4.0, 1.0, 0.0
_PRIOR_SPREAD = 0.4


def reliability(features: Features) -> np.ndarray:
    """r: near 1 unless a text is very short, or most of its words are unknown."""
    share = features.known / np.maximum(features.lengths, 1)
    return features.known / (features.known + 1) * np.minimum(share / _USUAL_KNOWN_SHARE, 1)


def calibrated(
    margins: np.ndarray, reliable: np.ndarray, scaling: np.ndarray, exclusive: bool
) -> np.ndarray:
    logits = _logits(margins, reliable, scaling, exclusive)
    return softmax(logits, axis=1) if exclusive else expit(logits)


def fit_scaling(
    margins: np.ndarray,
    reliable: np.ndarray,
    truth: np.ndarray,
    exclusive: bool,
    weights: np.ndarray,
) -> np.ndarray:
    """Fit log a, or for several labels log a, log b and c."""
    from scipy.optimize import minimize

    documents, classes = weights.sum(), truth.shape[1]
    if exclusive:
        prior = np.log([_SLOPE_PER_NAT * np.log(classes)])
    else:
        prior = np.array([*np.log(_SEVERAL_PRIOR[:2]), _SEVERAL_PRIOR[2]])
    # As if one more document had been wrong, so that a flawless few do not claim certainty.
    targets = (documents * truth + 1 / classes) / (documents + 1)

    def loss(scaling: np.ndarray) -> float:
        logits = _logits(margins, reliable, scaling, exclusive)
        if exclusive:
            misfits = -targets * log_softmax(logits, axis=1)
        else:
            misfits = np.logaddexp(0, logits) - targets * logits
        misfit = weights @ misfits.sum(axis=1)
        return (misfit + ((scaling - prior) ** 2).sum() / (2 * _PRIOR_SPREAD**2)) / documents

    if not documents:
        return prior
    return minimize(loss, prior, bounds=[(-5, 5)] * len(prior), tol=1e-5).x


def _logits(
    margins: np.ndarray, reliable: np.ndarray, scaling: np.ndarray, exclusive: bool
) -> np.ndarray:
    logits = np.exp(scaling[0]) * margins
    if exclusive:
        return reliable[:, None] * logits
    logits += np.exp(scaling[1]) * (margins - margins.max(axis=1, keepdims=True))
    # An unreliable text's logits shrink towards their mean, which is low, as few classes apply.
    mean = logits.mean(axis=1, keepdims=True)
    return mean + reliable[:, None] * (logits - mean) + scaling[2]
