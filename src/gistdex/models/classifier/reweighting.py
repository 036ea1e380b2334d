"""Weights that undo lopsided labelling, such as 300 labels of one class beside six of each other.

A class's share of the collection can be estimated without more labels, because the mean of its
SVM's margin over all documents is a mixture of the means over its members and over the others:

    share = (mean over the collection - mean over others) / (mean over members - mean over others)

This is the adjusted count of the literature on quantification and label shift. The last two means
come from held-out margins. A class that clearly has more of the labels than of the collection is
weighted down to its share. Labels that are a random sample keep the weight 1.

Labels that were given to a whole region at once are not independent, and say little more than one
label does. `independent_part` finds them.
"""

from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import unit_rows

_CLEAR_DEVIATIONS = 3
"""The standard errors that make a surplus clear. With more classes, the bar rises from this."""
_MILD_SURPLUS = 0.85
"""A class is left alone if its share is at least this much of its share of the labels."""
_SEVERE_SHORTAGE = 5
_MOST_ROUNDS, _SETTLED = 100, 0.01
_SMALLEST_REGION, _NEIGHBOURS, _PROBES, _REPRESENTATIVES = 10, 10, 200, 40
_CLUMPED = 0.7
"""Documents are a clump if, of those around them, this much of the usual share lacks a label."""
_MOST_LABELLED = 0.9
"""With more of the collection labelled than this, too little is left to tell a clump by."""
_SEPARATE = 0.85
"""The share of a batch that the centres of its classes must tell apart, for those to be regions."""


class Independent(NamedTuple):
    """The labelled documents to train on."""

    kept: np.ndarray
    """Their positions."""
    weights: np.ndarray
    testable: np.ndarray
    """The places in `kept` of those that stand for no region, and so can be held out."""
    is_representative: bool
    """Whether those are spread over the collection, so that they say how the rest will fare."""


def independent_part(
    topics: np.ndarray, truth: np.ndarray, batches: np.ndarray, pool: np.ndarray, documents: int
) -> Independent:
    """Thin each region to a few of its documents, which share the weight of one.

    Documents with equal `batches` were labelled at once. A batch is of regions if few unlabelled
    documents lie among its own, and if their places alone tell its classes apart. `pool` has the
    topics of a random sample of all the `documents`.
    """
    rng, regions = np.random.default_rng(0), list[np.ndarray]()

    def is_clump(members: np.ndarray, labelled: np.ndarray) -> bool:
        labelled_share, members = len(labelled) / documents, members[topics[members].any(axis=1)]
        if len(members) < _SMALLEST_REGION or labelled_share > _MOST_LABELLED or not len(pool):
            return False
        probes = topics[rng.permutation(members)[:_PROBES]]
        rank = min(_NEIGHBOURS, len(members) // 2) + 1
        cosines = probes @ labelled.T
        reach = np.partition(cosines, -rank, axis=1)[:, [-rank]] - 1e-5
        labelled_near = (cosines >= reach).sum(axis=1).mean() - 1
        all_near = (probes @ pool.T >= reach).sum(axis=1).mean() * documents / len(pool) - 1
        return bool(1 - labelled_near / max(all_near, 1) < _CLUMPED * (1 - labelled_share))

    def is_region(members: np.ndarray) -> bool:
        """Neither a sample that lies beside a region, nor one class of a large sample, is one."""
        return is_clump(members, topics[members]) and is_clump(members, topics)

    numbers, sizes = np.unique(batches, return_counts=True)
    large = (np.flatnonzero(batches == number) for number in numbers[sizes >= _SMALLEST_REGION])
    candidates = list(filter(None, (_separate_groups(topics, truth, batch) for batch in large)))
    # One loose region is hard to tell by itself, and easy in the company of the others.
    of_one_class = [groups[0] for groups in candidates if len(groups) == 1]
    all_are_regions = of_one_class and is_region(np.concatenate(of_one_class))
    for groups in candidates:
        if (all_are_regions and len(groups) == 1) or is_region(np.concatenate(groups)):
            regions += (group for group in groups if len(group) >= _SMALLEST_REGION)

    singles = np.setdiff1d(np.arange(len(truth)), np.concatenate([np.zeros(0, int), *regions]))
    kept, weights = [singles], [np.ones(len(singles))]
    for region in regions:
        kept.append(chosen := rng.permutation(region)[:_REPRESENTATIVES])
        # Beside many single labels, it weighs as much as its part of such a sample would.
        weight = max(1, len(singles) * len(region) / documents)
        weights.append(np.full(len(chosen), weight / len(chosen)))
    # Single labels of a few classes say nothing of the others, so they are not held out either.
    covers_classes = 2 * truth[singles].any(axis=0).sum() > truth.shape[1]
    testable = np.arange(len(singles) if covers_classes else 0)
    return Independent(
        np.concatenate(kept),
        np.concatenate(weights),
        testable,
        not is_clump(singles, topics[singles]),
    )


def _separate_groups(topics: np.ndarray, truth: np.ndarray, batch: np.ndarray) -> list[np.ndarray]:
    """A batch's documents by their labels, or nothing if their places do not tell those apart."""
    classes = np.unique(truth[batch], axis=0, return_inverse=True)[1].ravel()
    groups = [batch[classes == own] for own in range(classes.max() + 1)]
    centres = unit_rows(np.array([topics[group].sum(axis=0) for group in groups]))
    agreement = ((topics[batch] @ centres.T).argmax(axis=1) == classes).mean()
    return groups if agreement >= _SEPARATE else []


def class_weights(
    margins: np.ndarray, truth: np.ndarray, collection_margins: np.ndarray, least: np.ndarray
) -> np.ndarray:
    """A weight of at most 1 for each class.

    `margins` and `truth` are (held-out documents, classes). `collection_margins` is each class's
    mean margin over the collection, and `least` is the share that its labels alone prove it has.
    """
    weights, surplus = np.ones(truth.shape[1]), np.zeros(truth.shape[1], bool)
    clear = np.sqrt(_CLEAR_DEVIATIONS**2 + 2 * np.log(truth.shape[1]))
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
        shortage = (ratio > _SEVERE_SHORTAGE) & (deviations < -clear)
        is_clear = (deviations > clear) | shortage.any()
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
    """Each document's weight, which is the lowest of its classes'."""
    weights = np.ones(len(truth))
    for column in np.flatnonzero(class_weights < 1):
        np.minimum(weights, class_weights[column], out=weights, where=truth[:, column])
    return weights


def _shares(
    margins: np.ndarray, truth: np.ndarray, weights: np.ndarray, collection_margins: np.ndarray
) -> np.ndarray:
    """Each class's share of the collection: the most even one within two standard errors."""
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
