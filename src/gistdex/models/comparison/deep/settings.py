"""The settings of `deep`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from gistdex.models.settings import setting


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
