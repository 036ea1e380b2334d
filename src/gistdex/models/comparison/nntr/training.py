"""Stochastic gradient descent on the hinge loss Q(x, y) = |1 - y NNTR(x)|+."""

import numpy as np
from scipy.sparse import csr_array

from gistdex.models.comparison.descent import Adam, Descent, Gradient
from gistdex.models.comparison.nntr.network import Network
from gistdex.models.comparison.nntr.perceptron import backward, forward
from gistdex.models.comparison.nntr.sampling import Batch, Sampler
from gistdex.models.comparison.nntr.settings import Settings
from gistdex.models.comparison.nntr.start import random_network, start_from_svd, start_joint
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 20, 250, 1_500


def train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Network:
    rng = np.random.default_rng(seed)
    network = random_network(corpus, settings, rng)
    inputs = network.inputs(corpus)
    inputs = inputs[np.diff(inputs.indptr) > 0]
    if settings.svd_start:
        start_from_svd(network, inputs, rng)
    start_joint(network, rng)

    sampler = Sampler(inputs, settings, rng)
    parameters = (*network.word, *network.document, *network.joint)
    rates = np.full(len(parameters), settings.rate, np.float32)
    rates[-len(network.joint) :] *= settings.joint_rate
    # A word's row is in few of a batch's pairs, so its share of the mean gradient is tiny.
    rates[0] *= settings.word_rate
    descent = Adam(parameters) if settings.adam else Descent(parameters)
    steps = settings.steps or _steps_for(len(corpus), settings)
    for step in range(steps):
        descent.step(loss_and_gradients(network, sampler.draw())[1], rates * (1 - step / steps))
        progress("Learning", step + 1, steps)
    return network


def _steps_for(passages: int, settings: Settings) -> int:
    steps = min(max(passages // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    return steps * (1 if settings.svd_start else 5) * (1 if settings.adam else 3)


def loss_and_gradients(network: Network, batch: Batch) -> tuple[float, list[Gradient]]:
    """The gradients are those of the word's, the document's and the joint MLP's layers, in turn."""
    word, document, joint = network.word, network.document, network.joint
    activation, words = network.activation, batch.words.ravel()

    word_outputs = forward(word, word[0][words], activation)
    document_outputs = forward(document, batch.inputs @ document[0], activation)
    u, v = word_outputs[-1], document_outputs[-1]
    if network.unit_outputs:
        norms = np.sqrt((v * v).sum(axis=1, keepdims=True) + 1e-12)
        v = v / norms
    from_word, from_document = np.split(joint[0], [u.shape[1]])
    sums = (u @ from_word).reshape(*batch.words.shape, -1)
    sums += (v @ from_document)[:, None]
    joint_outputs = forward(joint, sums.reshape(len(words), -1), activation)
    hinge = np.maximum(1 - batch.targets * joint_outputs[-1].reshape(batch.words.shape), 0)

    error = (-batch.targets * batch.weights * (hinge > 0)).reshape(-1, 1)
    by_pair, joint_rest = backward(joint, joint_outputs, error, activation)
    by_passage = by_pair.reshape(sums.shape).sum(axis=1)
    joint_first = Gradient(np.vstack([u.T @ by_pair, v.T @ by_passage]))
    by_word, word_rest = backward(word, word_outputs, by_pair @ from_word.T, activation)
    by_v = by_passage @ from_document.T
    if network.unit_outputs:
        by_v = (by_v - v * (v * by_v).sum(axis=1, keepdims=True)) / norms
    by_input, document_rest = backward(document, document_outputs, by_v, activation)
    one_hot = csr_array((np.ones(len(words), np.float32), words, np.arange(len(words) + 1)))
    return float((batch.weights * hinge).sum()), [
        *(_table_gradient(one_hot, by_word), *word_rest),
        *(_table_gradient(batch.inputs, by_input), *document_rest),
        *(joint_first, *joint_rest),
    ]


def _table_gradient(inputs: csr_array, error: np.ndarray) -> Gradient:
    """``inputs.T @ error``, for only the words that occur."""
    used = np.bincount(inputs.indices, minlength=inputs.shape[1]) > 0
    columns = (np.cumsum(used) - 1)[inputs.indices]
    compact = csr_array((inputs.data, columns, inputs.indptr), shape=(len(error), used.sum()))
    return Gradient(compact.T @ error, np.flatnonzero(used))
