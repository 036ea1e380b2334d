"""scikit-learn's linear SVM, on TF-IDF or on any vectors."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from benchmarks.labelled import Labels, classes_of, memberships, micro_f1
from gistdex.text.analyzer import Analyzer

_SETTINGS = ({"C": 1}, {"C": 10}, {"C": 1, "class_weight": "balanced"})


def tfidf(train: Sequence[str], test: Sequence[str]) -> tuple[Any, Any]:
    """Over the same stems as gistdex, with idf from all training texts, labelled or not."""
    vectorizer = TfidfVectorizer(analyzer=Analyzer("english").terms, sublinear_tf=True)
    return vectorizer.fit_transform(train), vectorizer.transform(test)


def score(train: Any, given: Labels, test: Any, truth: Labels, **settings: Any) -> float:
    """Micro-F1. The best class is always accepted, which is worth much when labels are few."""
    classes = np.array(classes_of(given))
    svm = OneVsRestClassifier(LinearSVC(random_state=0, **settings))
    with warnings.catch_warnings(action="ignore"):
        margins = svm.fit(train, memberships(given, classes)).decision_function(test)
    accepted = margins == margins.max(axis=1, keepdims=True)
    if any(len(own) > 1 for own in given):
        accepted |= margins > 0
    return micro_f1([classes[row] for row in accepted], truth)


def best_score(train: Any, given: Labels, test: Any, truth: Labels) -> float:
    """Of three settings, chosen on the test set: an advantage that gistdex does not get."""
    return max(score(train, given, test, truth, **settings) for settings in _SETTINGS)
