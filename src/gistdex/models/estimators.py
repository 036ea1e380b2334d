"""The scikit-learn transformer of each model. `gistdex models` lists their settings."""

from gistdex.models.base_estimator import TextEncoder


class GistEncoder(TextEncoder, model="gist"):
    """Unit vectors whose dot product says how well one text answers another."""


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
