"""`deep` as a scikit-learn transformer, with its top classifier."""

from collections.abc import Iterable
from typing import cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gistdex.models.base_estimator import TextEncoder
from gistdex.models.comparison.deep.stack import Stack
from gistdex.models.sklearn_inputs import accepts_x_and_y, text_list
from gistdex.text.corpus import Corpus


class DeepEncoder(TextEncoder, model="deep"):
    """Short codes that keep what a text says and, where labels are given, what its labels are."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels that `fit` was given, as sorted strings."""
        check_is_fitted(self)
        return np.array(cast(Stack, self.encoder_).classes)

    @accepts_x_and_y
    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Each class's probability, by the top stage's own classifier.

        Parameters
        ----------
        texts : iterable of str
            Or a frame with one column.

        Returns
        -------
        ndarray, shape (texts, classes)
            The columns follow `classes_`.

        Raises
        ------
        UsageError
            If the model was trained without labels.
        """
        check_is_fitted(self)
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_)
        return cast(Stack, self.encoder_).probabilities(corpus)

    @accepts_x_and_y
    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label.

        Parameters
        ----------
        texts : iterable of str
            Or a frame with one column.

        Returns
        -------
        ndarray of str, shape (texts,)

        Raises
        ------
        UsageError
            If the model was trained without labels.
        """
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]
