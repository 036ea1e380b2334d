"""A query as it was typed: the words that score, and what it demands of a hit."""

from typing import NamedTuple, Self

from gistdex.store.conditions import Condition, Phrase, all_of
from gistdex.text.analyzer import Analyzer


class QueryText(NamedTuple):
    text: str
    start: int
    """Where it is in the typed text."""
    quoted: bool = False
    """What is quoted is never altered."""


class Query(NamedTuple):
    pieces: tuple[QueryText, ...]
    condition: Condition | None = None
    prefixes: tuple[str, ...] = ()
    """The starts of further words that score."""

    @classmethod
    def plain(cls, text: str, analyzer: Analyzer, *, all_words: bool = False) -> Self:
        if not all_words:
            return cls((QueryText(text, 0),))
        return cls((QueryText(text, 0),), all_of(Phrase((term,)) for term in analyzer.terms(text)))

    @property
    def text(self) -> str:
        """Without operators and unwanted words."""
        return " ".join([piece.text for piece in self.pieces])
