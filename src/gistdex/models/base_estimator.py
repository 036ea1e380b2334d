"""Any model as a scikit-learn transformer over raw text."""

import inspect
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gistdex.errors import UsageError
from gistdex.models.contract import Model
from gistdex.models.registry import model_named
from gistdex.models.settings import parse_settings
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus


class TextEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Its parameters are the model's settings, `language` and `random_state`, all by keyword."""

    model: ClassVar[Model]
    language: str
    random_state: int

    def __init_subclass__(cls, model: str, **options: Any) -> None:
        """Give the subclass the signature from which scikit-learn reads its parameters."""
        super().__init_subclass__(**options)
        cls.model = model_named(model)
        defaults = {f.name: f.default for f in fields(cls.model.settings)}
        defaults |= {"language": "english", "random_state": 0}
        signature = inspect.Signature(
            [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
            + [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, default in defaults.items()
            ]
        )

        def __init__(self: TextEncoder, **parameters: Any) -> None:
            signature.bind(self, **parameters)
            for name, value in (defaults | parameters).items():
                setattr(self, name, value)

        vars(__init__)["__signature__"] = signature
        cls.__init__ = __init__  # type: ignore[method-assign, assignment]

    def fit(self, texts: Iterable[str], labels: Iterable[Any] | None = None) -> Self:
        """Each of `labels` is one label, a list of them, or None where the text is unlabelled."""
        given = {f.name: getattr(self, f.name) for f in fields(self.model.settings)}
        settings = parse_settings(self.model.name, self.model.settings, given)
        self.analyzer_ = Analyzer(self.language)
        label_sets = None
        if labels is not None and self.model.uses_labels:
            label_sets = [label_set(value) for value in labels]
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_, label_sets)
        if label_sets is not None and len(label_sets) != len(corpus):
            raise UsageError(
                f"{len(corpus)} texts but {len(label_sets)} labels: give None for the unlabelled"
            )
        self.encoder_ = self.model.train(corpus, settings, self.random_state or 0)
        self._n_features_out = self.encoder_.encode(corpus.select(np.arange(1))).shape[1]
        return self

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        """float32, (texts, dimensions). A text with no known word gets zeros."""
        check_is_fitted(self)
        return self.encoder_.encode(Corpus.from_texts(text_list(texts), self.analyzer_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def text_list(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise UsageError("expected a list of texts, not one string: wrap it in a list")
    held = list(texts)
    for position, text in enumerate(held):
        if not isinstance(text, str):
            raise UsageError(f"text {position} is {text!r}: give a string, empty if need be")
    return held


def label_set(value: Any) -> tuple[str, ...]:
    """None, NaN and the empty string mean unlabelled."""
    values = value if isinstance(value, list | tuple | set | np.ndarray) else [value]
    return tuple(str(v) for v in values if v is not None and v == v and v != "")
