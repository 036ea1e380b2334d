"""The settings of `nplm`."""

from dataclasses import dataclass

from gistdex.models.settings import setting


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(64, "width of a row of C", least=2, most=1024)
    context: int = setting(4, "words from which the next is predicted", least=1, most=32)
    hidden: int = setting(32, "hidden units", least=1, most=2048)
    words: int = setting(10_000, "most words in the vocabulary", least=2)
    samples: int = setting(128, "words drawn to estimate the softmax's sum; 0 sums over all")
    batch: int = setting(1024, "words in a step", least=1, most=16_384)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")
