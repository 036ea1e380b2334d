"""The models by name."""

from dataclasses import replace
from importlib import import_module

from gistdex.errors import UsageError
from gistdex.models.contract import Model

DEFAULT_MODEL = "gist"
_SUMMARIES = {
    "gist": "NNTR extended to whole queries, with one table of word vectors",
    "onnx": "a pretrained model on ONNX Runtime joined with gist; needs the extra 'onnx'",
    "pretrained": "a sentence-transformers model joined with gist; needs the extra 'pretrained'",
    "nntr": "three MLPs that say whether a word belongs in a passage (Keller & Bengio 2005)",
    "deep": "a stack of encoders that learns from text and from any labels it has",
    "lsa": "a truncated SVD of the weighted counts (Deerwester et al. 1990)",
    "plsa": "a mixture of aspects for each passage, by tempered EM (Hofmann 1999)",
    "hplsa": "PLSA whose topics form a tree, from general to specific (Gaussier et al. 2002)",
    "lda": "PLSA with Dirichlet priors, by variational Bayes (Blei, Ng & Jordan 2003)",
    "mpca": "multinomial PCA (Buntine 2002): the same model as lda",
    "ttmm": "a theme for each passage and a topic for each word, by EM (Keller & Bengio 2004)",
    "harmonium": "binned counts joined to Gaussian hidden units (Welling et al. 2004)",
    "rap": "Poisson counts joined to binomial hidden units (Gehler et al. 2006)",
    "dbn": "semantic hashing: a deep autoencoder of bits (Salakhutdinov & Hinton 2007)",
    "nplm": "word vectors that predict the next word (Bengio et al. 2003); weak at retrieval",
}
MODEL_NAMES = tuple(_SUMMARIES)
_MODULES = {
    "gist": "gist",
    "onnx": "pretrained.onnx",
    "pretrained": "pretrained",
    "mpca": "comparison.lda",
}
"""The module of each `MODEL`. Any other is in the module of `comparison` that has its name."""


def model_named(name: str) -> Model:
    """The model of that name, in any case. Its module is imported on first use."""
    if (key := str(name).lower()) not in MODEL_NAMES:
        raise UsageError(f"unknown model {name!r}: choose from {', '.join(MODEL_NAMES)}")
    module = import_module(f"gistdex.models.{_MODULES.get(key, f'comparison.{key}')}")
    return replace(module.MODEL, name=key, summary=_SUMMARIES[key])
