"""The classifier as a scikit-learn estimator over raw text."""

import warnings
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gistdex.models.classifier.space import Space
from gistdex.models.classifier.trained import Decisions, require_classes
from gistdex.models.classifier.training import train
from gistdex.models.labelled import Labelled
from gistdex.models.sklearn_base import (
    TextEstimator,
    accepts_x_and_y,
    label_sets,
    matrix_width,
    text_list,
)
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.passages import passage_spans


class GistClassifier(ClassifierMixin, TextEstimator):
    """A text classifier for few labels, which learns from the unlabelled texts too.

    It is the method of ``gistdex classify``: a linear SVM on TF-IDF weights and on topic vectors
    that are learned from all the texts. As in scikit-learn, `predict` always answers.
    `predict_labels` may abstain.

    In every method, `texts` is an iterable of strings or a frame with one column. It and `labels`
    may also be passed as `X` and `y`.

    Parameters
    ----------
    language : str, default='english'
        The language whose stems and stop words are used.
    unlabelled : object, default='auto'
        A label that marks an unlabelled text, as None, NaN and "" always do. Pass -1 for
        scikit-learn's convention, or None to keep -1 as a class. With 'auto', -1 is a class if
        there is only one other, and otherwise means unlabelled, with a warning.
    random_state : int, default=0
        The seed. On one machine, the same seed gives the same model.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted; or the columns' numbers, if `fit` was given a matrix.
    """

    def __init__(
        self, *, language: str = "english", unlabelled: Any = "auto", random_state: int = 0
    ) -> None:
        self.language = language
        self.unlabelled = unlabelled
        self.random_state = random_state

    @accepts_x_and_y
    def fit(self, texts: Iterable[str], labels: Iterable[Any]) -> Self:
        """Learn topics from all the texts, and a classifier from the labelled ones.

        `labels` has for each text one label, a list of them, or None; or it is a 0/1 matrix with a
        column for each class. Under two classes raise `TrainingError`, and over 1,000 `UsageError`.
        """
        held = text_list(texts)
        given = label_sets(labels, len(held))
        others = {label for own in given for label in own} - {-1}
        labelled = Labelled.of(self._without_marker(given, minus_one_is_class=len(others) < 2))
        require_classes(labelled, "label more of the texts")
        self._width = matrix_width(labels)
        self._columns: Any = labelled.classes if self._width else slice(None)
        self.classes_ = np.arange(self._width) if self._width else np.array(labelled.classes)

        self.analyzer_ = Analyzer(self.language)
        documents = Corpus.from_texts(held, self.analyzer_)
        cut = (text[start:end] for text in held for start, end in passage_spans(text))
        passages = Corpus.from_texts(cut, self.analyzer_)
        self.space_ = Space.learn(documents, passages, self.random_state or 0)
        features = self.space_.features(documents.select(labelled.positions))
        self.classifier_ = train(features, labelled, self.space_, len(held))
        return self

    @accepts_x_and_y
    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Give each text's probability for each of `classes_`.

        A text with too few known words gets the base rates.
        """
        return self._decide(texts).probabilities

    @accepts_x_and_y
    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Give each text's likeliest label.

        If `fit` was given a matrix, or several labels for a text, it gives the accepted labels as a
        0/1 matrix over `classes_`.
        """
        probabilities, accepted = self._decide(texts)
        if self._width or not self.classifier_.exclusive:
            return accepted.astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    @accepts_x_and_y
    def predict_labels(self, texts: Iterable[str]) -> list[list[Any]]:
        """List each text's accepted labels, best first. One with too few known words has none."""
        probabilities, accepted = self._decide(texts)
        orders = np.argsort(-probabilities, axis=1, kind="stable")
        return [self.classes_[o[own[o]]].tolist() for o, own in zip(orders, accepted, strict=True)]

    @accepts_x_and_y
    def score(
        self, texts: Iterable[str], labels: Iterable[Any], sample_weight: Any = None
    ) -> float:
        """Measure accuracy, or micro-F1 where texts have several labels.

        `labels` are as for `fit`, and unlabelled texts do not count. `sample_weight` weighs the
        texts.
        """
        probabilities, accepted = self._decide(texts)
        given = self._without_marker(
            label_sets(labels, len(accepted)), minus_one_is_class=-1 in self.classes_.tolist()
        )
        accepted[np.arange(len(accepted)), probabilities.argmax(axis=1)] = True
        right = [
            len(set(own).intersection(self.classes_[row].tolist()))
            for own, row in zip(given, accepted, strict=True)
        ]
        sizes = np.array([len(own) for own in given])
        weights = (sizes > 0) * (1.0 if sample_weight is None else np.asarray(sample_weight))
        return float(2 * weights @ right / (weights @ (sizes + accepted.sum(axis=1))))

    def _without_marker(
        self, given: list[tuple[Any, ...]], minus_one_is_class: bool
    ) -> list[tuple[Any, ...]]:
        """The labels, less the one that means unlabelled."""
        marker = self.unlabelled
        if marker == "auto":
            marker = None if minus_one_is_class else -1
            if count := sum(marker in own for own in given):
                warnings.warn(
                    f"{count:,} texts with the label -1 are taken as unlabelled: pass "
                    "unlabelled=None to keep -1 as a class, or unlabelled=-1 to confirm this",
                    stacklevel=4,
                )
        return [tuple(label for label in own if label != marker) for own in given]

    def _decide(self, texts: Iterable[str]) -> Decisions:
        check_is_fitted(self)
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_)
        decisions = self.classifier_.decide(self.space_.features(corpus))
        # A matrix may have columns for classes that no text had.
        shape = len(corpus), len(self.classes_)
        widened = Decisions(np.zeros(shape), np.zeros(shape, bool))
        for whole, part in zip(widened, decisions, strict=True):
            whole[:, self._columns] = part
        return widened

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
