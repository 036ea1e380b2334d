"""The models, as scikit-learn estimators over raw text.

They are imported on first use, because a search must not pay for importing scikit-learn.
"""

import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from gistdex._util.exports import lazy_exports
from gistdex.errors import UsageError

if TYPE_CHECKING:
    from gistdex.models.classifier.gist_classifier import GistClassifier
    from gistdex.models.encoders import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "DBNEncoder",
    "DeepEncoder",
    "GistClassifier",
    "GistEncoder",
    "HPLSAEncoder",
    "HarmoniumEncoder",
    "LDAEncoder",
    "LSAEncoder",
    "MPCAEncoder",
    "NNTREncoder",
    "NPLMEncoder",
    "ONNXEncoder",
    "PLSAEncoder",
    "PretrainedEncoder",
    "RAPEncoder",
    "TTMMEncoder",
]

__getattr__ = lazy_exports(
    __name__, {"models.classifier.gist_classifier": ["GistClassifier"], "models.encoders": __all__}
)


class _Retired(ModuleType):
    """A module in which a pickle of 0.1 looks for its class. Such a pickle names no version."""

    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(name)
        raise UsageError(
            f"this {name} was pickled by gistdex 0.1, and loads only in that version: "
            f"fit a new gistdex.models.{name}, or install gistdex 0.1"
        )


for _name in ("estimators", "classifier.estimator", "deep", "deep.estimator"):
    sys.modules[f"{__name__}.{_name}"] = _Retired(f"{__name__}.{_name}")
