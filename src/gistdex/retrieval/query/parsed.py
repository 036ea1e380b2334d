"""A query as it was typed: the words that score, and what it demands of a hit."""

from typing import NamedTuple, Self

from gistdex.store.conditions import Condition, Phrase, all_of
from gistdex.text.analyzer import Analyzer


class QueryText(NamedTuple):
    text: str
    start: int
    """Where it is in the typed text."""
    terms: list[str]
    quoted: bool = False
    """What is quoted is never altered."""


class Query(NamedTuple):
    pieces: tuple[QueryText, ...]
    condition: Condition | None = None
    prefixes: tuple[str, ...] = ()
    """The starts of further words that score."""

    @classmethod
    def plain(cls, text: str, analyzer: Analyzer, *, all_words: bool = False) -> Self:
        terms = analyzer.terms(text)
        condition = all_of(Phrase((term,)) for term in terms) if all_words else None
        return cls((QueryText(text, 0, terms),), condition)

    @property
    def text(self) -> str:
        """Without operators and unwanted words."""
        return " ".join([piece.text for piece in self.pieces])

    @property
    def terms(self) -> list[str]:
        """Those of `text`, in order and with repeats."""
        return [term for piece in self.pieces for term in piece.terms]

    @property
    def unquoted(self) -> "Query":
        """The part that may be rewritten."""
        return Query(tuple([piece for piece in self.pieces if not piece.quoted]))
