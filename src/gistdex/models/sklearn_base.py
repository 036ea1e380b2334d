"""What the estimators share: pickles, and texts and labels as scikit-learn's users pass them."""

import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from gistdex.errors import InconsistentVersionWarning, UsageError

Method = TypeVar("Method", bound=Callable[..., Any])

_SEVERAL = list | tuple | set | frozenset | np.ndarray


class TextEstimator(BaseEstimator):
    """An estimator over raw text, whose pickle belongs to the version of gistdex that wrote it."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {"_stamp": _Stamp(type(self).__name__, version("gistdex"))} | super().__getstate__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({name: value for name, value in state.items() if name != "_stamp"})


class _Stamp(NamedTuple):
    """Unpickling it checks the version. It comes first, since the rest may no longer load."""

    estimator: str
    version: str

    def __reduce__(self) -> tuple[Any, ...]:
        return check_pickled_version, tuple(self)


def check_pickled_version(estimator: str, written_by: str) -> None:
    """Warn of a pickle from another version. Pickles name this function, so it must stay here."""
    if written_by != (present := version("gistdex")):
        warnings.warn(
            f"this {estimator} was pickled by gistdex {written_by}, and this is {present}, so it "
            f"may fail or give wrong results: fit it again, or install gistdex {written_by}",
            InconsistentVersionWarning,
            stacklevel=2,
        )


def accepts_x_and_y(method: Method) -> Method:
    """Let a caller name `texts` and `labels` as scikit-learn does."""

    @wraps(method)
    def renamed(*arguments: Any, **keywords: Any) -> Any:
        aliases = {"X": "texts", "y": "labels"}
        given = {own: keywords.pop(alias) for alias, own in aliases.items() if alias in keywords}
        return method(*arguments, **keywords, **given)

    return cast(Method, renamed)


def text_list(texts: Iterable[str]) -> list[str]:
    """The texts, from any iterable of strings, or from a frame or array with one column."""
    if isinstance(texts, str):
        raise UsageError("expected a list of texts, not one string: wrap it in a list")
    if width := matrix_width(texts):
        raise UsageError(f"expected one column of texts, not {width}: select it by name")
    held = list(_only_column(texts))
    for position, text in enumerate(held):
        if not isinstance(text, str):
            raise UsageError(f"text {position} is {text!r}: give a string, empty if need be")
    return held


def matrix_width(values: Any) -> int:
    """The columns of a matrix or frame that has several, and 0 for anything else."""
    return values.shape[1] if getattr(values, "ndim", 1) == 2 and values.shape[1] > 1 else 0


def label_sets(labels: Any, texts: int) -> list[tuple[Any, ...]]:
    """Each text's labels. They keep their types, so that predictions compare equal to them."""
    if matrix_width(labels):
        matrix = labels.toarray() if hasattr(labels, "toarray") else np.asarray(labels)
        labels = [np.flatnonzero(row > 0).tolist() for row in matrix]
    sets = [
        tuple(v for v in (own if isinstance(own, _SEVERAL) else [own]) if not _is_missing(v))
        for own in _only_column(labels)
    ]
    if len(sets) != texts:
        raise UsageError(f"{texts} texts but {len(sets)} labels: give None for the unlabelled")
    return sets


def _only_column(values: Any) -> Any:
    if getattr(values, "ndim", 1) != 2:
        return values
    return values.iloc[:, 0] if hasattr(values, "iloc") else values[:, 0]


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value or value == ""
