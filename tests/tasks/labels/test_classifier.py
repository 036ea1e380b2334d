"""The classifier's parts, and the scikit-learn estimator."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import clone
from sklearn.svm import LinearSVC

from gistdex.arrays import unit_rows
from gistdex.errors import GistdexError
from gistdex.models import GistClassifier
from gistdex.models.classifier import active_learning, calibration, svm
from gistdex.models.classifier.space import Features
from gistdex.models.classifier.training import train
from gistdex.models.labelled import Labelled
from tests import planted

RECORDS = planted.records(60)
TEXTS = [record["text"] for record in RECORDS]


def clustered(documents, classes, noise, width=16):
    """Features with a cluster and a word for each class, and a stray word."""
    rng = np.random.default_rng(0)
    own = rng.integers(classes, size=documents)
    topics = rng.normal(size=(classes, width))[own] + noise * rng.normal(size=(documents, width))
    columns = np.column_stack([own, classes + rng.integers(500, size=documents)]).ravel()
    starts = np.arange(0, len(columns) + 1, 2)
    words = csr_array((np.full(len(columns), 0.5**0.5, np.float32), columns, starts))
    lengths = np.full(documents, 30)
    return Features(words, unit_rows(topics).astype(np.float32), lengths, lengths), own


def test_the_svm_agrees_with_liblinear():
    features, own = clustered(300, 4, noise=2)
    linear = svm.fit_svm(features, own[:, None] == np.arange(4), tolerance=1e-5)
    x = np.hstack([svm.word_scale(300) * features.words.toarray(), features.topics])
    reference = LinearSVC(C=svm.COST, intercept_scaling=svm.BIAS_SCALE, tol=1e-6).fit(x, own)
    assert linear.margins(features) == pytest.approx(reference.decision_function(x), abs=0.02)


def test_calibration_finds_the_slope_that_made_the_labels():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(4_000, 5))
    truth = rng.multinomial(1, softmax(1.5 * margins, axis=1)).astype(bool)
    scaling = calibration.fit_scaling(margins, np.ones(4_000), truth, exclusive=True)
    assert np.exp(scaling[0]) == pytest.approx(1.5, abs=0.1)


@pytest.mark.parametrize("seed", range(5))
def test_lazy_selection_equals_plain_greedy(seed):
    rng = np.random.default_rng(seed)
    topics, uncertainty = unit_rows(rng.normal(size=(63, 6))).astype(np.float32), rng.random(60)
    candidates, labelled = topics[:60], topics[60:]
    expected = []
    for _ in range(8):
        cover = (np.vstack([labelled, candidates[expected]]) @ candidates.T).max(axis=0).clip(0)
        expected.append(int(((candidates @ candidates.T - cover).clip(0) @ uncertainty).argmax()))
    assert active_learning.choose(candidates, uncertainty, [labelled], 8) == expected


def test_memory_grows_linearly_to_100_000_documents_in_130_classes():
    def peak(documents):
        features, own = clustered(documents, 130, noise=0.1, width=8)
        labels = [(f"c{label}",) for label in own.tolist()]
        tracemalloc.start()
        classifier = train(features, Labelled.of(labels), features.topics[:0])
        bytes_used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        right, possible = classifier.held_out.sum(axis=0)
        assert right / possible > 0.99
        return bytes_used

    quarter, whole = peak(25_000), peak(100_000)
    assert whole < 4.4 * quarter
    assert whole < 300e6


def test_too_many_classes_are_refused():
    with pytest.raises(GistdexError, match="1,001 different labels"):
        Labelled.of([(str(i),) for i in range(1_001)])


def test_the_estimator_keeps_the_labels_type_and_learns_from_the_unlabelled():
    fitted = clone(GistClassifier(unlabelled=-1)).fit(TEXTS, [30, 10, 20, 40] + [-1, None] * 28)
    fitted = pickle.loads(pickle.dumps(fitted))
    unseen = [record["text"] for record in planted.records(40, seed=1)]
    assert fitted.classes_.tolist() == [10, 20, 30, 40]
    assert fitted.predict(unseen).tolist() == [30, 10, 20, 40] * 10
    assert fitted.predict_proba(unseen).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert fitted.score(unseen, [30, 10, 20, 10] * 10) == 0.75
    assert fitted.predict_labels(["zzqx", "violin chord"]) == [[], [40]]


def test_the_estimator_takes_and_gives_a_matrix():
    matrix = np.tile([[1, 0, 0, 1], [0, 1, 0, 0], [0, 1, 0, 1], [1, 0, 0, 0]], (15, 1))
    assert (GistClassifier().fit(TEXTS, matrix).predict(TEXTS) == matrix).all()


@pytest.mark.parametrize(
    ("labels", "message"), [(["a"] * 60, "two classes"), (["a", "b"], "60 texts but 2 labels")]
)
def test_the_estimator_refuses_useless_labels(labels, message):
    with pytest.raises(GistdexError, match=message):
        GistClassifier().fit(TEXTS, labels)
