"""The settings of `dbn`."""

from dataclasses import dataclass

from gistdex.models.settings import setting


@dataclass(frozen=True)
class Settings:
    units: int = setting(128, "code units; --bits sets it, unless that is 0", least=1, most=512)
    hidden: tuple[int, ...] = setting((256, 256), "the layers below the code", least=1, most=4096)
    words: int = setting(2_000, "most words in the vocabulary", least=2, most=30_000)
    length: float = setting(50.0, "every text's counts are scaled to this L", least=1)
    noise: float = setting(2.0, "standard deviation of the noise in fine-tuning")
    batch: int = setting(128, "passages in a step", least=1, most=1024)
    steps: int = setting(0, "steps of fine-tuning; 0 chooses by the collection's size")
    pretraining: float = setting(0.5, "steps of CD-1 for each layer, as a share of those")
    rate: float = setting(0.003, "Adam's first learning rate, which falls linearly to 0")
