"""The classifier as a scikit-learn estimator over raw text."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gistdex.errors import UsageError
from gistdex.models.base_estimator import text_list
from gistdex.models.classifier.space import Space
from gistdex.models.classifier.trained import Verdicts, require_classes
from gistdex.models.classifier.training import train
from gistdex.models.labelled import Labelled
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.passages import passage_spans

_SEVERAL = list | tuple | set | frozenset | np.ndarray


class GistClassifier(ClassifierMixin, BaseEstimator):
    """What ``gistdex classify`` does. Pass the unlabelled texts too: it learns from them.

    As in scikit-learn, `predict` always answers. `predict_labels` may abstain.
    """

    def __init__(self, *, language: str = "english", random_state: int = 0) -> None:
        self.language = language
        self.random_state = random_state

    def fit(self, texts: Iterable[str], labels: Iterable[Any]) -> Self:
        """Each of `labels` is one label or a list of them, or `labels` is a 0/1 matrix.

        None, NaN, "" and scikit-learn's -1 mean unlabelled. So that -1 and +1 can be two classes,
        -1 is a label where there is only one other.
        """
        held, label_sets = text_list(texts), _label_sets(labels)
        if len(held) != len(label_sets):
            raise UsageError(
                f"{len(held)} texts but {len(label_sets)} labels: give None for the unlabelled"
            )
        labelled = Labelled.of(label_sets)
        require_classes(labelled, "label more of the texts")
        self._width = _matrix_width(labels)
        self._columns: Any = labelled.classes if self._width else slice(None)
        self.classes_ = np.arange(self._width) if self._width else np.array(labelled.classes)

        self.analyzer_ = Analyzer(self.language)
        documents = Corpus.from_texts(held, self.analyzer_)
        cut = (text[start:end] for text in held for start, end in passage_spans(text))
        passages = Corpus.from_texts(cut, self.analyzer_)
        self.space_ = Space.learn(documents, passages, self.random_state or 0)
        features = self.space_.features(documents.select(labelled.positions))
        self.classifier_ = train(features, labelled, self.space_.pool)
        return self

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """(texts, `classes_`). A text that gives no evidence gets the classes' base rates."""
        return self._judge(texts).probabilities

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """A label a text; or a 0/1 matrix over `classes_`, if any text was given several."""
        probabilities, accepted = self._judge(texts)
        if self._width or not self.classifier_.exclusive:
            return accepted.astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def predict_labels(self, texts: Iterable[str]) -> list[list[Any]]:
        """Each text's accepted labels, best first: none where it gives no evidence."""
        probabilities, accepted = self._judge(texts)
        orders = np.argsort(-probabilities, axis=1, kind="stable")
        return [self.classes_[o[own[o]]].tolist() for o, own in zip(orders, accepted, strict=True)]

    def score(
        self, texts: Iterable[str], labels: Iterable[Any], sample_weight: Any = None
    ) -> float:
        """Accuracy on the labelled texts, or micro-F1 where texts have several labels."""
        given, (probabilities, accepted) = _label_sets(labels), self._judge(texts)
        accepted[np.arange(len(accepted)), probabilities.argmax(axis=1)] = True
        right = [
            len(set(own).intersection(self.classes_[row].tolist()))
            for own, row in zip(given, accepted, strict=True)
        ]
        sizes = np.array([len(own) for own in given])
        weights = (sizes > 0) * (1.0 if sample_weight is None else np.asarray(sample_weight))
        return float(2 * weights @ right / (weights @ (sizes + accepted.sum(axis=1))))

    def _judge(self, texts: Iterable[str]) -> Verdicts:
        check_is_fitted(self)
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_)
        verdicts = self.classifier_.judge(self.space_.features(corpus))
        # A matrix may have columns for classes that no text had.
        shape = len(corpus), len(self.classes_)
        widened = Verdicts(np.zeros(shape), np.zeros(shape, bool))
        for whole, part in zip(widened, verdicts, strict=True):
            whole[:, self._columns] = part
        return widened

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _matrix_width(labels: Any) -> int:
    """0 unless the labels are a matrix with a column for each class."""
    return labels.shape[1] if getattr(labels, "ndim", 1) == 2 and labels.shape[1] > 1 else 0


def _label_sets(labels: Any) -> list[tuple[Any, ...]]:
    """The labels keep their types, so that predictions compare equal to them."""
    if getattr(labels, "ndim", 1) == 2:
        labels = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        if _matrix_width(labels):
            return [tuple(np.flatnonzero(row > 0).tolist()) for row in labels]
    sets = [
        tuple(v for v in (own if isinstance(own, _SEVERAL) else [own]) if not _is_missing(v))
        for own in labels
    ]
    if len({label for own in sets for label in own} - {-1}) < 2:
        return sets
    return [tuple(label for label in own if label != -1) for own in sets]


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value or value == ""
