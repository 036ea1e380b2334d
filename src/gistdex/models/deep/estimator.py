"""`deep` as a scikit-learn transformer, with its top classifier."""

from collections.abc import Iterable
from typing import cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from gistdex.models.base_estimator import TextEncoder, text_list
from gistdex.models.deep import Stack
from gistdex.text.corpus import Corpus


class DeepEncoder(TextEncoder, model="deep"):
    """Short codes that keep what a text says and, where labels are given, what its labels are."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels that `fit` was given, as sorted strings."""
        check_is_fitted(self)
        return np.array(cast(Stack, self.encoder_).classes)

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """What the top stage's own classifier says: (texts, `classes_`)."""
        check_is_fitted(self)
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_)
        return cast(Stack, self.encoder_).probabilities(corpus)

    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label."""
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]
