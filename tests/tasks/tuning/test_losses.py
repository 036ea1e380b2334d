"""The ranking loss's gradients and its minimum, against the loss written out plainly."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from gistdex.tasks.tuning import cross_validation as losses


def listnet(scores, gains):
    return -(gains / gains.sum()) @ log_softmax(scores)


def example(rng, fold=0):
    vectors, gains = rng.normal(size=(7, 4)) / 3, np.array([2.0, 0, 0, 1, 0, 0, 0])
    return losses.Example(np.arange(3), rng.random(3), vectors, rng.random(7), gains, fold)


def test_the_gradient_in_the_word_vectors_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    one, shifts = example(rng), rng.normal(size=(3, 1, 4)) / 10

    def loss(flat):
        scores = one.scores + one.vectors @ (one.weights @ flat.reshape(3, 4))
        return listnet(losses._SHARPNESS * scores, one.gains)

    gradient = losses.shift_gradient(one, one.vectors, shifts).ravel()
    assert gradient == pytest.approx(approx_fprime(shifts.ravel(), loss), abs=1e-4)


def test_a_table_learns_nothing_from_the_fold_that_it_is_measured_on():
    shifts = losses.fit_shifts([example(np.random.default_rng(0), fold=1)], 3, 2)
    assert shifts.any(axis=(0, 2)).tolist() == [True, False, True]


def test_fitted_weights_are_those_that_made_the_choices():
    rng, true = np.random.default_rng(0), np.array([2.0, -0.01, 0.0])
    signals = [rng.normal(size=(10, 3)) * [1, 100, 0] for _ in range(2_000)]
    gains = [rng.multinomial(1, np.exp(log_softmax(x @ true))).astype(float) for x in signals]
    assert losses.fit_weights(signals, gains) == pytest.approx(true, rel=0.1)
