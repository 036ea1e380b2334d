"""The models, as scikit-learn estimators over raw text.

They are imported on first use, because a search must not pay for importing scikit-learn.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gistdex.models.classifier.gist_classifier import GistClassifier
    from gistdex.models.encoders import (
        DBNEncoder,
        DeepEncoder,
        GistEncoder,
        HarmoniumEncoder,
        HPLSAEncoder,
        LDAEncoder,
        LSAEncoder,
        MPCAEncoder,
        NNTREncoder,
        NPLMEncoder,
        PLSAEncoder,
        PretrainedEncoder,
        RAPEncoder,
        TTMMEncoder,
    )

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
    "PLSAEncoder",
    "PretrainedEncoder",
    "RAPEncoder",
    "TTMMEncoder",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "classifier.gist_classifier" if name == "GistClassifier" else "encoders"
    return getattr(importlib.import_module(f"{__name__}.{home}"), name)
