"""The tuned constants of the default ranking. The ablation benchmark passes in others."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parameters:
    keyword_weight: float = 0.44
    """The lexical score's share of the hybrid one, unless the user or `tune` gives another."""
    extended: bool = True
    """If false, hybrid mode fuses plain BM25 with the semantic score, and uses nothing below."""

    near_words: bool = True
    """Whether the words that the model puts near a term count as partial matches for it."""
    opening: float = 2.0
    """The extra count of a text's first word. It halves over `opening_words`."""
    opening_words: int = 10
    title: float = 2.0
    """The extra count of a word in the title."""
    length_normalisation: float = 0.7
    """BM25's b."""
    presence: float = 0.2
    """What a term earns by occurring at all, however long the text."""
    burstiness: float = 0.3
    """The exponent of a term's mean count in the documents that have it."""
    pairs: float = 0.35
    """The weight of two of the query's words side by side."""

    window: float = 0.45
    """The best window's share of the hybrid score, where documents are long."""
    window_words: int = 40
    """Function words are not counted."""

    feedback: float = 0.3
    """The share of the semantic score that goes to likeness to the leading hits."""
    feedback_hits: int = 5


DEFAULTS = Parameters()
