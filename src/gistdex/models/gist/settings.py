"""The settings of `gist`."""

from dataclasses import dataclass

from gistdex.models.settings import setting


@dataclass(frozen=True)
class Settings:
    dimensions: int = setting(256, "width of a word's vector", least=2, most=2048)
    words: int = setting(60_000, "most words in the vocabulary", least=2)
    phrases: int = setting(0, "most two-word phrases that get vectors of their own")
    temperature: float = setting(0.0, "higher learns broader topics; 0 chooses, usually 0.2")
    shortest: int = setting(4, "fewest words in a training query", least=1)
    longest: int = setting(16, "most words in a training query", least=1)
    openings: float = setting(0.3, "share of queries that are a passage's first words", most=1)
    removal: float = setting(0.9, "share of queries cut out of their passage", most=1)
    dropout: float = setting(0.3, "share of a passage's words hidden in training", most=0.95)
    batch: int = setting(256, "passages in a step", least=2, most=16_384)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "Adam's first learning rate, which falls linearly to 0")
