"""From an SVM's margins m to probabilities, by Platt's scaling on held-out margins.

    one label a document    p = softmax(a r m)
    several                 p_k = logistic(r (s_k - mean s) + mean s + c),  s = a m + b (m - max m)

r is how far the text can be relied on. All classes share a, b and c, so a rare class needs no
held-out examples of its own, and a prior stands in where there are few held-out margins or none.
"""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from gistdex.models.classifier.space import Features

_USUAL_KNOWN_SHARE = 0.5
_SLOPE_PER_NAT = 2.2
_SEVERAL_PRIOR = 4.0, 1.0, 0.0
_PRIOR_SPREAD = 0.4


def reliability(features: Features) -> np.ndarray:
    """r: near 1 unless a text is very short, or most of its words are unknown."""
    share = features.known / np.maximum(features.lengths, 1)
    return features.known / (features.known + 1) * np.minimum(share / _USUAL_KNOWN_SHARE, 1)


def probabilities(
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
    """log a, or log a, log b and c."""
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
