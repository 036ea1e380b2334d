"""Texts and labels, in the forms that scikit-learn's users pass them."""

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from gistdex.errors import UsageError

Method = TypeVar("Method", bound=Callable[..., Any])

_SEVERAL = list | tuple | set | frozenset | np.ndarray


def accepts_x_and_y(method: Method) -> Method:
    """Let a caller name `texts` and `labels` as scikit-learn does."""

    @wraps(method)
    def renamed(*arguments: Any, **keywords: Any) -> Any:
        aliases = {"X": "texts", "y": "labels"}
        given = {own: keywords.pop(alias) for alias, own in aliases.items() if alias in keywords}
        return method(*arguments, **keywords, **given)

    return cast(Method, renamed)


def text_list(texts: Iterable[str]) -> list[str]:
    """From any iterable of strings, or from a frame or array with one column."""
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
    """0 unless `values` is a matrix or a frame with several columns."""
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
