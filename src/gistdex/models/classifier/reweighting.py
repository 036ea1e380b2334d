"""Weights that undo lopsided labelling, such as 300 labels of one class beside six of each other.

A class's share of the collection can be estimated without labels, because the mean of its SVM's
margin over all documents is a mixture of the means over its members and over the others:

    share = (mean over the collection - mean over others) / (mean over members - mean over others)

This is the adjusted count of the literature on quantification and label shift. The last two means
come from held-out margins. A class that clearly has more of the labels than of the collection is
weighted down to its share. Labels that are a random sample keep the weight 1.
"""

import numpy as np

_CLEAR_DEVIATIONS = 3
_LARGEST_CORRECTION = 0.5
"""A class whose weight would be higher than this is left as it is."""
_CAUTION = 1.0
"""Standard errors that are taken off an estimated share."""


def class_weights(
    margins: np.ndarray, truth: np.ndarray, collection_margins: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """A weight from `least` to 1 for each class.

    `margins` and `truth` are (held-out documents, classes), and `collection_margins` is each
    class's mean margin over the collection.
    """
    weights = np.ones(truth.shape[1])
    # One class at a time, since a surplus of one distorts the "others" of all the rest.
    while True:
        wanted, deviations = _corrections(
            margins, truth, document_weights(truth, weights), collection_margins
        )
        wanted = np.maximum(wanted, least)
        deviations[(weights < 1) | ~(wanted <= _LARGEST_CORRECTION)] = 0
        if deviations[worst := deviations.argmax()] < _CLEAR_DEVIATIONS:
            return weights
        weights[worst] = wanted[worst]


def document_weights(truth: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """A document with several labels takes the lowest of their weights."""
    weights = np.ones(len(truth))
    for column in np.flatnonzero(class_weights < 1):
        np.minimum(weights, class_weights[column], out=weights, where=truth[:, column])
    return weights


def _corrections(
    margins: np.ndarray, truth: np.ndarray, weights: np.ndarray, collection_margins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each class's weight, and by how many standard errors it is over-represented."""
    with np.errstate(divide="ignore", invalid="ignore"):
        members, others = (_weighted_mean(margins, weights[:, None] * side) for side in (truth, ~truth))
        separation = members[0] - others[0]
        labelled = weights @ truth / weights.sum()
        share = (collection_margins - others[0]) / separation
        error = np.hypot(labelled * members[1], (1 - labelled) * others[1]) / separation
        cautious = (share - _CAUTION * others[1] / separation).clip(0, 1)
        odds_ratio = cautious / (1 - cautious) * (1 - labelled) / labelled
        deviations = (labelled - share) / np.hypot(error, np.sqrt(labelled * (1 - labelled) / weights.sum()))
    return odds_ratio, np.where(separation > 0, np.nan_to_num(deviations), 0)


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each column, with its standard error."""
    weights = weights / weights.sum(axis=0)
    mean = (weights * values).sum(axis=0)
    return mean, np.linalg.norm(weights * (values - mean), axis=0)
