"""One linear SVM a class, all trained in the same passes over the documents.

For each class, with y = +1 or -1 and x a document's words and topics side by side:

    minimise |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i w . x_i)^2

by coordinate descent in the dual (Hsieh et al. 2008). That is LIBLINEAR's method, but it reads a
document once for all classes, and keeps the dense part dense. On all of 20 Newsgroups it took 0.26
CPU seconds, where scikit-learn's ``LinearSVC`` took 1.7 to 2.0 for the same accuracy. That counts,
because cross-validation fits 21 times or more after each new label.
"""

import numpy as np

from gistdex.models import kernels
from gistdex.models.classifier.space import Features, LinearModel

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
    """`word_boost` multiplies the words' scale.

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
