"""Weights that undo lopsided labelling, such as 300 labels of one class beside six of each other.

A class's share of the collection can be estimated without more labels, because the mean of its
SVM's margin over all documents is a mixture of the means over its members and over the others:

    share = (mean over the collection - mean over others) / (mean over members - mean over others)

This is the adjusted count of the literature on quantification and label shift. The last two means
come from held-out margins. A class that clearly has more of the labels than of the collection is
weighted down to its share. Labels that are a random sample keep the weight 1.
"""

import numpy as np

_CLEAR_DEVIATIONS = 3
_MILD_SURPLUS = 0.85
"""A class is left alone if its share is at least this much of its share of the labels."""
_SEVERE_SHORTAGE = 5
_MOST_ROUNDS, _SETTLED = 100, 0.01


def class_weights(
    margins: np.ndarray, truth: np.ndarray, collection_margins: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """A weight of at most 1 for each class.

    `margins` and `truth` are (held-out documents, classes). `collection_margins` is each class's
    mean margin over the collection, and `least` is the share that its labels alone prove it has.
    """
    weights, surplus = np.ones(truth.shape[1]), np.zeros(truth.shape[1], bool)
    for _ in range(_MOST_ROUNDS):
        own = document_weights(truth, weights)
        # A class with no held-out member gives NaN, which passes no comparison.
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.maximum(_shares(margins, truth, own, collection_margins), least)
            ratio = share / (own @ truth / own.sum())
            # In a random sample, the labelled documents' mean margin would be the collection's.
            mean, error = _mean_and_error(margins, own[:, None])
            deviations = (mean - collection_margins) / error
        # Where several classes have a surplus, it shows most clearly as another's shortage.
        shortage = (ratio > _SEVERE_SHORTAGE) & (deviations < -_CLEAR_DEVIATIONS)
        is_clear = (deviations > _CLEAR_DEVIATIONS) | shortage.any()
        suspect = ~surplus & (ratio < _MILD_SURPLUS) & is_clear
        if suspect.any():  # One at a time, since a surplus distorts the "others" of every class.
            surplus[np.where(suspect, deviations, -np.inf).argmax()] = True
        updated = np.where(surplus & (ratio > 0), np.minimum(weights * ratio, 1), weights)
        updated /= updated.max()
        if np.allclose(updated, weights, rtol=_SETTLED):
            break
        weights = updated
    return weights


def document_weights(truth: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """A document with several labels takes the lowest of their weights."""
    weights = np.ones(len(truth))
    for column in np.flatnonzero(class_weights < 1):
        np.minimum(weights, class_weights[column], out=weights, where=truth[:, column])
    return weights


def _shares(
    margins: np.ndarray, truth: np.ndarray, weights: np.ndarray, collection_margins: np.ndarray
) -> np.ndarray:
    """Of the shares within two standard errors of the estimate, the nearest to an even one."""
    members, _ = _mean_and_error(margins, weights[:, None] * truth)
    others, error = _mean_and_error(margins, weights[:, None] * ~truth)
    separation = np.where(members > others, members - others, np.nan)
    share, spread = (collection_margins - others) / separation, 2 * error / separation
    even = weights @ truth.mean(axis=1) / weights.sum()
    return np.clip(even, share - spread, np.maximum(share, 0) + spread)


def _mean_and_error(margins: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's weighted mean, and its standard error."""
    weights = weights / weights.sum(axis=0)
    mean = (weights * margins).sum(axis=0)
    return mean, np.linalg.norm(weights * (margins - mean), axis=0)
