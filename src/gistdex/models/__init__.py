"""The models, as scikit-learn transformers over raw text.

They are imported on first use, because a search must not pay for importing scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gistdex.models.estimators import GistEncoder

__all__ = ["GistEncoder"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("gistdex.models.estimators"), name)
