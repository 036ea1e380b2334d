"""Fitting, cross-validating and calibrating the classifier."""

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.models.classifier import calibration
from gistdex.models.classifier.space import Features
from gistdex.models.classifier.svm import fit_svm
from gistdex.models.classifier.trained import Classifier, accept
from gistdex.models.labelled import Labelled
from gistdex.progress import Progress, silent

FEW_LABELS = 150
_SMOOTHING_STEPS, _PULL, _TEMPERATURE, _BACKGROUND_COSINE = 3, 0.6, 0.1, 0.5
_ENOUGH_HELD_OUT = 4_000
_WORD_BOOST, _MOST_FOR_WORD_BOOST, _CLEAR_DEVIATIONS = 6.0, 2_000, 2


def train(
    features: Features, labelled: Labelled, pool: np.ndarray, progress: Progress = silent
) -> Classifier:
    """`features` are those of the labelled documents, and `pool` is the space's."""
    truth, exclusive = labelled.truth, labelled.exclusive
    examples = features
    if len(truth) <= FEW_LABELS:
        examples = features._replace(topics=smoothed(features.topics, pool))

    folds = _folds(truth)
    tested = np.concatenate([np.zeros(0, int), *folds])

    def held_out_margins(examples: Features, word_boost: float) -> np.ndarray:
        parts = [np.zeros((0, truth.shape[1]), np.float32)]
        for done, fold in enumerate(folds, 1):
            rest = np.setdiff1d(np.arange(len(truth)), fold)
            linear = fit_svm(examples.select(rest), truth[rest], word_boost)
            parts.append(linear.margins(features.select(fold)))
            progress("Cross-validating", done, len(folds))
        return np.concatenate(parts)

    margins, word_boost = held_out_margins(examples, 1.0), 1.0
    # Labels such as "urgent" hang on a word or two, and cut across the topics.
    if len(truth) <= _MOST_FOR_WORD_BOOST:
        boosted = held_out_margins(features, _WORD_BOOST)
        if _is_clearly_better(boosted, margins, truth[tested]):
            examples, margins, word_boost = features, boosted, _WORD_BOOST

    reliable, given = calibration.reliability(features)[tested], truth[tested]
    # A class's only example is bound to be missed when held out, which says nothing of margins.
    fair = ~given[:, truth.sum(axis=0) == 1].any(axis=1)
    scaling = calibration.fit_scaling(margins[fair], reliable[fair], given[fair], exclusive)
    predicted = accept(calibration.probabilities(margins, reliable, scaling, exclusive), exclusive)
    held_out = np.column_stack(
        [2 * (predicted & given).sum(axis=1), predicted.sum(axis=1) + given.sum(axis=1)]
    )
    linear = fit_svm(examples, truth, word_boost)
    return Classifier(labelled.classes, truth.sum(axis=0), exclusive, *linear, scaling, held_out)


def smoothed(topics: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Each labelled document, moved towards the mean of the unlabelled documents around it.

    These are EM steps for a mixture with a component on each labelled document, and a flat one that
    takes whatever is near none of them. A class may thus have any number of clusters, and the
    collection may hold classes that nobody has labelled.
    """
    centres = topics
    for _ in range(_SMOOTHING_STEPS):
        shares = np.exp((pool @ centres.T - _BACKGROUND_COSINE) / _TEMPERATURE)
        shares /= 1 + shares.sum(axis=1, keepdims=True)
        centres = unit_rows(_PULL * unit_rows(shares.T @ pool) + (1 - _PULL) * topics)
    return centres * topics.any(axis=1, keepdims=True)


def _is_clearly_better(margins: np.ndarray, others: np.ndarray, truth: np.ndarray) -> bool:
    """By a sign test on whose best class is right."""
    right, other = (truth[np.arange(len(truth)), m.argmax(axis=1)] for m in (margins, others))
    wins, losses = (right & ~other).sum(), (other & ~right).sum()
    return bool(wins - losses > _CLEAR_DEVIATIONS * np.sqrt(wins + losses))


def _folds(truth: np.ndarray) -> list[np.ndarray]:
    """Stratified by each document's rarest class. With many documents, not all are needed."""
    counts = truth.sum(axis=0)
    by_rarity = np.argsort(counts, kind="stable")
    rarest = truth[:, by_rarity].argmax(axis=1)
    usual_count = int(np.median(counts[by_rarity][rarest]))
    number = min(usual_count, 10 if len(truth) <= 1_000 else 5)
    if number < 2:
        return []
    order = np.lexsort((np.random.default_rng(0).random(len(truth)), rarest))
    needed = -(-_ENOUGH_HELD_OUT * number // len(truth))
    return [order[fold::number] for fold in range(min(number, needed))]
