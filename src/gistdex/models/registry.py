"""The models by name."""

import importlib

from gistdex.errors import UsageError
from gistdex.models.contract import Model

DEFAULT_MODEL = "gist"
MODEL_NAMES = (
    "gist", "onnx", "pretrained", "nntr", "deep", "lsa", "plsa", "hplsa", "lda", "mpca", "ttmm",
    "harmonium", "rap", "dbn", "nplm",
)  # fmt: skip
_MODULES = {"gist": "gist", "onnx": "pretrained.onnx", "pretrained": "pretrained"}


def model_named(name: str) -> Model:
    """Each model is the `MODEL` of the module that has its name, imported on first use."""
    if str(name).lower() not in MODEL_NAMES:
        raise UsageError(f"unknown model {name!r}: choose from {', '.join(MODEL_NAMES)}")
    module = _MODULES.get(name.lower(), f"comparison.{name.lower()}")
    return importlib.import_module(f"gistdex.models.{module}").MODEL
