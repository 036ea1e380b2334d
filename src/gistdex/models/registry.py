"""The models by name."""

from pkgutil import resolve_name

from gistdex.errors import UsageError
from gistdex.models.contract import Model

DEFAULT_MODEL = "gist"
MODEL_NAMES = (
    "gist", "onnx", "pretrained", "nntr", "deep", "lsa", "plsa", "hplsa", "lda", "mpca", "ttmm",
    "harmonium", "rap", "dbn", "nplm",
)  # fmt: skip
_PLACES = {
    "gist": "gist:MODEL",
    "onnx": "pretrained.onnx:MODEL",
    "pretrained": "pretrained:MODEL",
    "mpca": "comparison.lda:MPCA",
}
"""Any other is the `MODEL` of the module in `comparison` that has its name."""


def model_named(name: str) -> Model:
    """Its module is imported on first use."""
    if (key := str(name).lower()) not in MODEL_NAMES:
        raise UsageError(f"unknown model {name!r}: choose from {', '.join(MODEL_NAMES)}")
    return resolve_name(f"gistdex.models.{_PLACES.get(key, f'comparison.{key}:MODEL')}")
