"""Stochastic gradient descent on the hinge loss Q(x, y) = |1 - y NNTR(x)|+.

The weighted loss of a batch is an unbiased estimate of the paper's criterion:

    C = 1/L sum_l Q(x_l, -1) + 1/M sum_j 1/df_j sum_i Q((d_i, w_j), 1)            (equation 3)

over the L pairs of a passage and a word that it lacks, and the df_j passages of each of M words.
Passages are drawn evenly. Each brings several words of both kinds, which share its MLP's work.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import Progress
from gistdex.models.comparison.descent import Adam, Descent, Gradient
from gistdex.models.comparison.nntr.network import Network, backward, forward, random_layers
from gistdex.models.contract import falling_rates, require_words
from gistdex.models.svd import svd_table
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from gistdex.models.comparison.nntr import Settings


@dataclass(frozen=True)
class Batch:
    inputs: csr_array
    """(passages, vocabulary)."""
    words: np.ndarray
    """(passages, pairs): each passage's positive words, then its negative ones."""
    targets: np.ndarray
    """y: (pairs,)."""
    weights: np.ndarray
    """(passages, pairs)."""


class Sampler:
    def __init__(self, inputs: csr_array, settings: "Settings", rng: np.random.Generator) -> None:
        """Prepare to draw batches from `inputs`, which must have no empty row."""
        self._inputs, self._settings, self._rng = inputs, settings, rng
        passages, words = inputs.shape
        df = np.bincount(inputs.indices, minlength=words).astype(np.float64)
        shares = df[inputs.indices] ** -settings.balance
        self._positives = np.concatenate([[0], np.cumsum(shares / shares.sum())])

        # A word is as likely a negative as a positive. With the paper's balance, all are alike.
        odds = df ** (1 - settings.balance)
        odds /= odds.sum()
        self._negatives = np.cumsum(odds)[:-1]
        self._absent = max(float(odds @ (1 - df / passages)), 1e-9)
        """The chance that a word so drawn is missing from a passage."""

    def draw(self) -> Batch:
        settings, rng, x = self._settings, self._rng, self._inputs
        shape = settings.batch, settings.pairs
        passages = rng.integers(x.shape[0], size=settings.batch)
        starts, ends = x.indptr[passages, None], x.indptr[passages + 1, None]
        inputs = x[passages]

        mass = self._positives[ends] - self._positives[starts]
        entries = self._positives.searchsorted(self._positives[starts] + mass * rng.random(shape))
        entries = (entries - 1).clip(starts, ends - 1)
        positive_weights = np.broadcast_to(
            1 if settings.even_passages else mass * x.shape[0], shape
        )

        negatives = self._negatives.searchsorted(rng.random(shape))
        present = inputs[np.arange(settings.batch)[:, None], negatives].toarray() > 0
        negative_weights = ~present / self._absent

        shown = rng.random(inputs.nnz, np.float32) >= settings.dropout
        inputs.data *= shown / np.float32(1 - settings.dropout)
        inputs.eliminate_zeros()
        weights = np.hstack([positive_weights, negative_weights]) / (shape[0] * shape[1])
        return Batch(
            inputs,
            words=np.hstack([x.indices[entries], negatives]),
            targets=np.repeat(np.array([1, -1], np.float32), settings.pairs),
            weights=weights.astype(np.float32),
        )


_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 20, 250, 1_500
_WORD_SPREAD, _DOCUMENT_SPREAD, _SCORE_SPREAD = 0.5, 2.0, 2.0
_SMALL_WORDS, _SMALL_PASSAGES = 0.3, 0.1


def train(corpus: Corpus, settings: "Settings", seed: int, progress: Progress) -> Network:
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
    for share in falling_rates(1, settings.steps or _steps_for(len(corpus), settings), progress):
        descent.step(loss_and_gradients(network, sampler.draw())[1], rates * share)
    return network


def _steps_for(passages: int, settings: "Settings") -> int:
    steps = min(max(passages // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS)
    return steps * (1 if settings.svd_start else 5) * (1 if settings.adam else 3)


def loss_and_gradients(network: Network, batch: Batch) -> tuple[float, list[Gradient]]:
    """The batch's loss, and its gradients in the word, document and joint MLPs, in that order."""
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


# Where training starts: at random, or from an SVD.


def random_network(corpus: Corpus, settings: "Settings", rng: np.random.Generator) -> Network:
    vocabulary = require_words(Vocabulary.of(corpus, settings.words, settings.min_passages))
    counts = vocabulary.counts(corpus)
    burstiness = (counts.sum(axis=0) / counts.sign().sum(axis=0)) ** settings.burstiness
    word_outputs = settings.word_outputs or settings.outputs
    network = Network(
        vocabulary,
        word=random_layers([len(vocabulary), *settings.word_hidden, word_outputs], rng),
        document=random_layers([len(vocabulary), *settings.document_hidden, settings.outputs], rng),
        joint=random_layers([word_outputs + settings.outputs, *settings.hidden, 1], rng),
        activation=settings.activation,
        damping=settings.damping,
        unit_outputs=settings.unit_outputs,
        query_weights=burstiness * vocabulary.idf if settings.query_idf else burstiness,
    )
    network.word[0][:] *= _WORD_SPREAD * len(vocabulary) ** 0.5  # Only one of its inputs is on.
    if not settings.damping:  # Raw TF-IDF is large, and would start the passages far apart.
        network.word[0][:] *= _SMALL_WORDS
        network.document[0][:] *= _SMALL_PASSAGES
    return network


def start_from_svd(network: Network, inputs: csr_array, rng: np.random.Generator) -> None:
    """A passage starts at its centred SVD projection, and a word towards its passages."""
    words, table, bias = network.word[0], *network.document[:2]
    basis = svd_table(inputs, max(words.shape[1], table.shape[1]), rng)
    projections = inputs @ basis
    mean = projections.mean(axis=0)
    projections -= mean
    scale = _DOCUMENT_SPREAD / max(projections.std(), 0.01 * np.abs(mean).max())
    table[:], bias[:] = scale * basis[:, : len(bias)], -scale * mean[: len(bias)]
    length = _WORD_SPREAD * words.shape[1] ** 0.5
    words[:] = length * unit_rows(inputs.T @ projections[:, : words.shape[1]])


def start_joint(network: Network, rng: np.random.Generator) -> None:
    """Make the joint MLP compare a word's vector with a passage's, where its shape allows.

    With random weights it computes a function of the word plus one of the passage. That says
    nothing of which words belong where, and gives the two tables almost no gradient.
    """
    word, document, joint = network.word, network.document, network.joint
    if len(word) == len(document) == 2 and len(joint) == 4 and word[0].shape == document[0].shape:
        if network.activation == "relu":
            _start_as_distance(network, rng)
        elif network.activation == "abs" and len(joint[1]) >= len(joint[0]):
            _start_as_product(network)


def _start_as_product(network: Network) -> None:
    """Make it compute sum_i (|u_i + v_i| - |u_i - v_i|) / 2, which has the sign of each u_i v_i."""
    first, _, last, _ = network.joint
    width = len(first) // 2
    same = np.eye(width)
    first[:, : 2 * width] = np.block([[same, same], [same, -same]]) / 2
    last[:] = 0
    last[:width], last[width : 2 * width] = 1, -1


def _start_as_distance(network: Network, rng: np.random.Generator) -> None:
    """Make the joint MLP compute a constant less sum_r |r . (u - v)|, over random directions r.

    Each direction takes two hidden units, since |z| = relu(z) + relu(-z). A small collection has
    too few pairs to teach the MLP that words belong in the passages near them.
    """
    first, _, last, bias = network.joint
    width, units = len(first) // 2, len(last)
    rotations = np.linalg.qr(rng.standard_normal((units // width + 1, width, width)))[0]
    directions = np.concatenate(rotations)[: (units + 1) // 2].T
    directions = np.hstack([directions, -directions])[:, :units]
    v_spread = width**-0.5 if network.unit_outputs else _DOCUMENT_SPREAD
    first[:] = np.vstack([directions, -directions * _WORD_SPREAD / v_spread])
    last[:] = -_SCORE_SPREAD / units**0.5
    # For an unrelated pair a unit's mean output is spread / sqrt(pi). Such pairs should score -1.
    bias[:] = -1 - last.sum() * _WORD_SPREAD / np.pi**0.5
