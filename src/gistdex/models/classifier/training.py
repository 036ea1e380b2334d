"""Fitting, cross-validating and calibrating the classifier."""

from typing import NamedTuple

import numpy as np

from gistdex._util.arrays import chunks, unit_rows
from gistdex._util.progress import Progress, silent
from gistdex.models import kernels
from gistdex.models.classifier import reweighting
from gistdex.models.classifier.space import Features, LinearModel, Space
from gistdex.models.classifier.trained import (
    Classifier,
    accept,
    calibrated,
    fit_scaling,
    reliability,
)
from gistdex.models.labelled import Labelled

FEW_LABELS = 150
_SMOOTHING_STEPS, _PULL, _TEMPERATURE, _BACKGROUND_COSINE = 3, 0.6, 0.1, 0.5
_POOL_BLOCK = 1_000
_ENOUGH_HELD_OUT = 4_000
_WORD_BOOST, _MOST_FOR_WORD_BOOST, _CLEAR_DEVIATIONS = 6.0, 2_000, 2


class _Validation(NamedTuple):
    """One way to fit the SVM, and what cross-validation said of it."""

    examples: Features
    word_boost: float
    tested: np.ndarray
    """The positions of the held-out documents."""
    margins: np.ndarray
    """Their margins: (tested, classes)."""
    collection_margins: np.ndarray
    """Each class's mean margin over the whole collection."""


def train(
    features: Features,
    labelled: Labelled,
    space: Space,
    documents: int,
    progress: Progress = silent,
    batches: np.ndarray | None = None,
) -> Classifier:
    """Fit a classifier to the labelled documents' `features`, of so many `documents` in all.

    Documents with equal `batches` were labelled at once. By default, each was on its own.
    """
    exclusive, counts = labelled.exclusive, labelled.truth.sum(axis=0)
    batches = np.arange(len(labelled.truth)) if batches is None else batches
    part = reweighting.independent_part(
        features.topics, labelled.truth, batches, space.pool, documents
    )
    features, truth = features.select(part.kept), labelled.truth[part.kept]
    weights, class_weights = part.weights, np.ones(len(counts))
    singles = part.testable
    best = _cross_validate(features, truth, weights, singles, space, progress)
    if len(best.tested):
        class_weights = reweighting.class_weights(
            best.margins, truth[best.tested], best.collection_margins, counts / documents
        )
    if class_weights.min() < 1:
        weights = weights * reweighting.document_weights(truth, class_weights)
        best = _cross_validate(features, truth, weights, singles, space, progress)

    margins, tested = best.margins, best.tested
    reliable, given = reliability(features)[tested], truth[tested]
    # A class's only example is bound to be missed when held out, which says nothing of margins.
    fair = weights[tested] * ~given[:, counts == 1].any(axis=1)
    scaling = fit_scaling(margins, reliable, given, exclusive, fair)
    predicted = accept(calibrated(margins, reliable, scaling, exclusive), exclusive)
    held_out = np.column_stack(
        [2 * (predicted & given).sum(axis=1), predicted.sum(axis=1) + given.sum(axis=1)]
    )
    telling = slice(None if part.is_representative else 0)
    evidence = held_out[telling], weights[tested][telling]
    linear = fit_svm(best.examples, truth, weights, best.word_boost)
    return Classifier(
        labelled.classes, counts, exclusive, *linear, scaling, *evidence, class_weights
    )


def smoothed(topics: np.ndarray, weights: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Each labelled document, moved towards the mean of the unlabelled documents around it.

    These are EM steps for a mixture with a component on each labelled document, and a flat one that
    takes whatever is near none of them. A class may thus have any number of clusters, and the
    collection may hold classes that nobody has labelled.
    """
    centres = topics
    for _ in range(_SMOOTHING_STEPS):
        sums = np.zeros_like(topics)
        for block in chunks(pool, _POOL_BLOCK):
            shares = np.exp((block @ centres.T - _BACKGROUND_COSINE) / _TEMPERATURE)
            shares *= weights
            shares /= 1 + shares.sum(axis=1, keepdims=True)
            sums += shares.T @ block
        centres = unit_rows(_PULL * unit_rows(sums) + (1 - _PULL) * topics)
    return centres * topics.any(axis=1, keepdims=True)


def _cross_validate(
    features: Features,
    truth: np.ndarray,
    weights: np.ndarray,
    singles: np.ndarray,
    space: Space,
    progress: Progress,
) -> _Validation:
    """Choose how to fit, by holding out the `singles`. A region would give its documents away."""
    folds = [singles[fold] for fold in _folds(truth[singles], weights[singles])]
    tested = np.concatenate([np.zeros(0, int), *folds])

    def validated(examples: Features, word_boost: float) -> _Validation:
        parts = [np.zeros((0, truth.shape[1]), np.float32)]
        collection_margins = np.zeros(truth.shape[1])
        for done, fold in enumerate(folds, 1):
            rest = np.setdiff1d(np.arange(len(truth)), fold)
            linear = fit_svm(examples.select(rest), truth[rest], weights[rest], word_boost)
            parts.append(linear.margins(features.select(fold)))
            collection_margins += space.mean_margins(linear) / len(folds)
            progress("Cross-validating", done, len(folds))
        return _Validation(examples, word_boost, tested, np.concatenate(parts), collection_margins)

    examples = features
    if weights.sum() <= FEW_LABELS:
        examples = features._replace(topics=smoothed(features.topics, weights, space.pool))
    usual = validated(examples, 1.0)
    if len(truth) > _MOST_FOR_WORD_BOOST:
        return usual
    # Labels such as "urgent" depend on a word or two, and cut across the topics.
    boosted = validated(features, _WORD_BOOST)
    better = _is_clearly_better(boosted.margins, usual.margins, truth[tested], weights[tested])
    return boosted if better else usual


def _is_clearly_better(
    margins: np.ndarray, others: np.ndarray, truth: np.ndarray, weights: np.ndarray
) -> bool:
    """Whether the best class is right more often by `margins`, by a weighted sign test."""
    right, other = (truth[np.arange(len(truth)), m.argmax(axis=1)] for m in (margins, others))
    gains = weights * (right.astype(int) - other)
    return bool(gains.sum() > _CLEAR_DEVIATIONS * np.linalg.norm(gains))


def _folds(truth: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Folds, stratified by each document's rarest class. With many documents, a few suffice."""
    if not len(truth):
        return []
    counts = truth.sum(axis=0)
    by_rarity = np.argsort(counts, kind="stable")
    rarest = truth[:, by_rarity].argmax(axis=1)
    usual_count = np.quantile(
        counts[by_rarity][rarest], 0.5, weights=weights, method="inverted_cdf"
    )
    number = min(int(usual_count), 10 if len(truth) <= 1_000 else 5)
    if number < 2:
        return []
    order = np.lexsort((np.random.default_rng(0).random(len(truth)), rarest))
    needed = -(-_ENOUGH_HELD_OUT * number // max(int(weights.sum()), 1))
    return [order[fold::number] for fold in range(min(number, needed))]


# One linear SVM a class, all trained in the same passes over the documents.
#
# For each class, with y = +1 or -1 and x a document's words and topics side by side:
#
#     minimise |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i w . x_i)^2
#
# by coordinate descent in the dual (Hsieh et al. 2008). That is LIBLINEAR's method, but it reads a
# document once for all classes, and keeps the dense part dense. So it is several times quicker than
# scikit-learn's LinearSVC, and cross-validation fits 21 times or more after each new label.

COST = 1.0
BIAS_SCALE = 0.5
_MOST_PASSES = 40


def word_scale(documents: float) -> float:
    """The words' length beside the topics' 1. It takes many labels to learn from single words."""
    return float(np.clip(0.5 * (documents / 100) ** 0.25, 0.5, 1.5))


def fit_svm(
    features: Features,
    truth: np.ndarray,
    weights: np.ndarray,
    word_boost: float = 1.0,
    tolerance: float = 0.02,
) -> LinearModel:
    """Fit the SVMs, with the words' scale multiplied by `word_boost`.

    It stops when a pass changes the dual variables by less than `tolerance` of their sum.
    """
    scale = np.float32(word_boost * word_scale(weights.sum()))
    words = kernels.Sparse(features.words * scale)
    dense = np.column_stack([features.topics, np.full(len(truth), BIAS_SCALE, np.float32)])
    word_weights = np.zeros((features.words.shape[1], truth.shape[1]), np.float32)
    dense_weights = np.zeros((truth.shape[1], dense.shape[1]), np.float32)
    ridges = (0.5 / (COST * weights)).astype(np.float32)
    duals = np.zeros(truth.shape, np.float32)
    rng = np.random.default_rng(0)
    for _ in range(_MOST_PASSES):
        order = rng.permutation(len(truth))
        change = kernels.svm_pass(
            words, dense, truth, ridges, order, duals, word_weights, dense_weights
        )
        if change < tolerance * duals.sum():
            break
    word_weights *= scale
    return LinearModel(
        word_weights, dense_weights[:, :-1].T.copy(), BIAS_SCALE * dense_weights[:, -1]
    )
