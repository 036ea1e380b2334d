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

from dataclasses import dataclass
from typing import Any, ClassVar

from gistdex._util.progress import Progress
from gistdex.models.comparison.deep.stack import PICTURE_UNITS, Stack
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus

__all__ = ["MODEL", "PICTURE_UNITS", "Settings", "Stack"]


@dataclass(frozen=True)
class Settings:
    layers: tuple[int, ...] = setting((200, 100, 50, 20), "units in each stage", least=1, most=4096)
    input: str = setting("counts", "what the first stage reads", choices=("counts", "gist"))
    words: int = setting(2000, "most words in the vocabulary, for input=counts", least=2)
    labels: str = setting(
        "stages",
        "how labels are used: at all stages, at the bottleneck, to finetune, "
        "alone (no decoder), or ignored",
        choices=("stages", "bottleneck", "finetune", "alone", "ignored"),
    )
    alpha: float = setting(0.0, "weight of the classifiers' loss; 0 chooses by the share labelled")
    linear: bool = setting(False, "leave out the logistic function")
    batch: int = setting(256, "passages in a step", least=1, most=16_384)
    steps: int = setting(0, "training steps a stage; 0 chooses by the collection's size")
    rate: float = setting(0.01, "the first learning rate, which falls linearly to 0")

    # The departures from the talk. The preset `published` turns them all off.
    dropout: float = setting(0.7, "share of a passage's words hidden in training", most=0.95)
    most_count: int = setting(5, "count a word at most this often in a passage; 0 is no limit")
    per_word: bool = setting(True, "divide the Poisson loss by the passage's length")
    standardise: bool = setting(True, "centre and scale what a Gaussian stage reads")
    adam: bool = setting(True, "scale the stochastic gradient by Adam")

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "published": {
            "batch": 32,
            "steps": 4_000,
            "rate": 1,
            "dropout": 0,
            "most_count": 0,
            "per_word": False,
            "standardise": False,
            "adam": False,
        },
    }


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Stack:
    from gistdex.models.comparison.deep.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(Settings, Stack, _train, bits=32, uses_labels=True)
