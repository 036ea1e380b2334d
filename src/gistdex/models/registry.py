"""The models by name."""

import importlib

from gistdex.errors import UsageError
from gistdex.models.contract import Model

DEFAULT_MODEL = "gist"
MODEL_NAMES = (
    "gist", "pretrained", "nntr", "deep", "lsa", "plsa", "hplsa", "lda", "mpca", "ttmm",
    "harmonium", "rap", "dbn", "nplm",
)  # fmt: skip


def model_named(name: str) -> Model:
    """Each model is the `MODEL` of the module that has its name, imported on first use."""
    if str(name).lower() not in MODEL_NAMES:
        raise UsageError(f"unknown model {name!r}: choose from {', '.join(MODEL_NAMES)}")
    package = "models" if name.lower() in ("gist", "pretrained") else "models.comparison"
    return importlib.import_module(f"gistdex.{package}.{name.lower()}").MODEL
