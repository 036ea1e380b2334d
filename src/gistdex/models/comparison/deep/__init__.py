"""`deep`: Szummer & Ranzato's deep semi-supervised encoder.

A stack of encoders, each trained in turn beside a decoder and a linear classifier of its own:

    first stage     z = logistic(W_E log(x + 1) + b_E)    x ~ Poisson(beta exp(W_D z + b_D))
    higher stages   z = logistic(W_E x + b_E)             x ~ Normal(W_D z + b_D, sigma)

    L = E_R + alpha E_C

E_R is the decoder's negative log-likelihood, with beta the passage's length. E_C is the
classifier's cross-entropy, on labelled passages only. No gradient passes between stages.

By default E_R of the first stage is divided by beta, so that long passages weigh no more than short
ones, and a higher stage reads standardised inputs. ``preset=published`` does neither.

With ``input=gist`` the Poisson stage gives way to the `gist` model's vectors, and every stage is
Gaussian.
"""

from gistdex.models.comparison.deep.settings import Settings
from gistdex.models.comparison.deep.stack import PICTURE_UNITS, Stack
from gistdex.models.contract import Model
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus

__all__ = ["MODEL", "PICTURE_UNITS", "Settings", "Stack"]


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Stack:
    from gistdex.models.comparison.deep.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(
    name="deep",
    summary="A stack of encoders that learns from text and from any labels it has",
    settings=Settings,
    encoder=Stack,
    trainer=_train,
    bits=32,
    uses_labels=True,
)
