"""Each model as a scikit-learn transformer over raw text."""

import inspect
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, ClassVar, Self, cast

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from gistdex.models.comparison.deep.stack import Stack
from gistdex.models.contract import Model
from gistdex.models.registry import model_named
from gistdex.models.settings import described, parse_settings
from gistdex.models.sklearn_base import TextEstimator, accepts_x_and_y, label_sets, text_list
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus

_SHARED_DOCSTRING = """language : str, default='english'
    The language whose stems and stop words are used.
random_state : int, default=0
    The seed. On one machine, the same seed gives the same model.

Attributes
----------
analyzer_ : Analyzer
    Turns a text into terms.
encoder_ : Encoder
    The trained model.
"""


class TextEncoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TextEstimator):
    """Its parameters are the model's settings, `language` and `random_state`, all by keyword.

    In every method, `texts` is an iterable of strings or a frame with one column. `fit` also takes
    its arguments as `X` and `y`. Bad arguments raise `UsageError`.
    """

    model: ClassVar[Model]
    language: str
    random_state: int

    def __init_subclass__(cls, model: str, **options: Any) -> None:
        """Make the subclass's signature, which scikit-learn reads, and document its parameters."""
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
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{_parameters_section(cls.model)}"

    @accepts_x_and_y
    def fit(self, texts: Iterable[str], labels: Iterable[Any] | None = None) -> Self:
        """Train the model. It raises `TrainingError` if the texts share too few words.

        `labels` has for each text one label, a list of them, or None. Only `DeepEncoder` reads it.
        """
        given = {f.name: getattr(self, f.name) for f in fields(self.model.settings)}
        settings = parse_settings(self.model.name, self.model.settings, given)
        self.analyzer_ = Analyzer(self.language)
        held, names = text_list(texts), None
        if labels is not None and self.model.uses_labels:
            names = [tuple(map(str, own)) for own in label_sets(labels, len(held))]
        corpus = Corpus.from_texts(held, self.analyzer_, names)
        self.encoder_ = self.model.train(corpus, settings, self.random_state or 0)
        self._n_features_out = self.encoder_.encode(corpus.select(np.arange(1))).shape[1]
        return self

    def transform(self, texts: Iterable[str]) -> np.ndarray:
        """Encode texts as the rows of a float32 array. A text with no known word gets zeros."""
        check_is_fitted(self)
        return self.encoder_.encode(Corpus.from_texts(text_list(texts), self.analyzer_))

    def fit_transform(self, X: Iterable[str], y: Any = None, **fit_params: Any) -> np.ndarray:
        """Call `fit`, and then `transform`. The texts are read once, so a generator will do."""
        held = text_list(X)
        self.fit(held, *([] if y is None else [y]), **fit_params)
        return self.encoder_.encode(Corpus.from_texts(held, self.analyzer_))


def _parameters_section(model: Model) -> str:
    lines = ["Parameters", "----------"]
    for name, setting in described(model.settings).items():
        if name != "preset":
            default, about = setting["default"], setting["about"]
            lines.append(f"{name} : {type(default).__name__}, default={default!r}")
            lines.append(f"    {about[0].upper()}{about[1:]}.")
    return "\n".join([*lines, _SHARED_DOCSTRING])


class GistEncoder(TextEncoder, model="gist"):
    """Unit vectors whose dot product says how well one text answers another."""


class ONNXEncoder(TextEncoder, model="onnx"):
    """The vector of a pretrained model on ONNX Runtime joined with that of `gist`, at length 1."""


class PretrainedEncoder(TextEncoder, model="pretrained"):
    """A sentence-transformers model's vector joined with that of `gist`, at length 1."""


class NNTREncoder(TextEncoder, model="nntr"):
    """The outputs of NNTR's document MLP."""


class LSAEncoder(TextEncoder, model="lsa"):
    """Projections on the top singular vectors, at length 1."""


class PLSAEncoder(TextEncoder, model="plsa"):
    """The square roots of a text's shares of the aspects."""


class HPLSAEncoder(TextEncoder, model="hplsa"):
    """The square roots of a text's shares of a tree's topics, the root's first."""


class LDAEncoder(TextEncoder, model="lda"):
    """The square roots of a text's shares of the topics."""


class MPCAEncoder(TextEncoder, model="mpca"):
    """The same as `LDAEncoder`, since the two are one model."""


class TTMMEncoder(TextEncoder, model="ttmm"):
    """The square roots of a text's expected shares of the topics."""


class HarmoniumEncoder(TextEncoder, model="harmonium"):
    """The hidden units' input W x, at length 1."""


class RAPEncoder(TextEncoder, model="rap"):
    """The hidden units' input W x, at length 1."""


class DBNEncoder(TextEncoder, model="dbn"):
    """Vectors whose signs are a text's semantic hash."""


class NPLMEncoder(TextEncoder, model="nplm"):
    """The idf-weighted mean of a text's word vectors, at length 1."""


class DeepEncoder(TextEncoder, model="deep"):
    """Short codes that keep what a text says and, where labels are given, what its labels are."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels that `fit` was given, as sorted strings."""
        check_is_fitted(self)
        return np.array(cast(Stack, self.encoder_).classes)

    @accepts_x_and_y
    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """Give each text's probability for each of `classes_`, by the top stage's classifier."""
        check_is_fitted(self)
        corpus = Corpus.from_texts(text_list(texts), self.analyzer_)
        return cast(Stack, self.encoder_).probabilities(corpus)

    @accepts_x_and_y
    def predict(self, texts: Iterable[str]) -> np.ndarray:
        """Give each text's likeliest label. The model must have been fitted with labels."""
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]
