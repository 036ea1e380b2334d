"""The classifier's parts, and the scikit-learn estimator."""

import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.base import clone
from sklearn.svm import LinearSVC

from gistdex._util.arrays import unit_rows
from gistdex.errors import GistdexError
from gistdex.models import GistClassifier
from gistdex.models.classifier import active_learning, trained, training
from gistdex.models.classifier.space import Features, Space
from gistdex.models.classifier.training import train
from gistdex.models.labelled import Labelled
from gistdex.tasks.classify import Estimate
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


def space_of(features):
    """Only what training reads."""
    pool = features.select(np.arange(min(len(features.topics), 12_000)))
    return Space([], None, None, None, pool.topics, pool.words.mean(axis=0))


def trained_on(features, own, positions):
    labelled = Labelled.of([(f"c{label}",) for label in own[positions]])
    return train(features.select(positions), labelled, space_of(features), len(own))


def overlapping():
    """Five classes that only their topics tell apart, and imperfectly."""
    features, own = clustered(4_000, 5, noise=1.8)
    return features._replace(words=features.words[:, 5:]), own


@pytest.mark.parametrize("surplus", [[0], [1, 3], [0, 2, 4]])
def test_lopsided_labels_spoil_neither_the_classifier_nor_its_estimate(surplus):
    features, own = overlapping()

    def accuracy_and_estimate(extra):
        counts = [25 + extra * (label in surplus) for label in range(5)]
        chosen = [np.flatnonzero(own == label)[:count] for label, count in enumerate(counts)]
        classifier = trained_on(features, own, np.concatenate(chosen))
        predicted = classifier.decide(features).probabilities.argmax(axis=1)
        return (predicted == own).mean(), Estimate.of(classifier)

    (even, _), (lopsided, estimate) = map(accuracy_and_estimate, (0, 300))
    assert lopsided > even - 0.02
    assert abs(estimate.value - lopsided) < min(0.1, estimate.margin)
    assert estimate.over_represented == tuple(f"c{label}" for label in surplus)


def test_a_class_that_really_is_common_keeps_its_weight():
    features, own = overlapping()
    kept = np.flatnonzero((own == 0) | (np.arange(len(own)) % 10 == 0))
    classifier = trained_on(features.select(kept), own[kept], np.arange(200))
    assert classifier.counts[0] > 120
    assert Estimate.of(classifier).over_represented == ()


def test_many_labels_of_one_class_do_not_make_up_for_too_few_of_the_rest():
    features, own = overlapping()
    chosen = [np.flatnonzero(own == label)[: 2 if label else 300] for label in range(5)]
    assert Estimate.of(trained_on(features, own, np.concatenate(chosen))) is None


def test_the_svm_agrees_with_liblinear():
    features, own = clustered(300, 4, noise=2)
    weights = np.where(own, 1, 0.2)
    linear = training.fit_svm(features, own[:, None] == np.arange(4), weights, tolerance=1e-5)
    x = np.hstack([training.word_scale(weights.sum()) * features.words.toarray(), features.topics])
    reference = LinearSVC(C=training.COST, intercept_scaling=training.BIAS_SCALE, tol=1e-6)
    reference.fit(x, own, weights)
    assert linear.margins(features) == pytest.approx(reference.decision_function(x), abs=0.02)


def test_calibration_finds_the_slope_that_made_the_labels():
    rng = np.random.default_rng(0)
    margins = rng.normal(size=(4_000, 5))
    truth = rng.multinomial(1, softmax(1.5 * margins, axis=1)).astype(bool)
    scaling = trained.fit_scaling(margins, np.ones(4_000), truth, True, np.ones(4_000))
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


def test_memory_grows_linearly_to_100_000_documents_in_130_classes(monkeypatch):
    monkeypatch.setattr(training, "_MOST_PASSES", 2)  # The passes reuse the same arrays.

    def peak(documents):
        features, own = clustered(documents, 130, noise=0.1, width=8)
        labels = [(f"c{label}",) for label in own.tolist()]
        tracemalloc.start()
        classifier = train(features, Labelled.of(labels), space_of(features), len(own))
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
