"""From the words of a query to the terms that find them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from gistdex.retrieval.reader import IndexReader
from gistdex.store.conditions import Condition, Near, Phrase, all_of

TITLE = "title"


class Piece(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def quoted(self) -> bool: ...


class QueryWord(NamedTuple):
    text: str
    """As typed."""
    term: str
    forms: tuple[str, ...]
    """The collection's terms that find it. With none, no document has the word."""
    is_function_word: bool = False


class AnalysedQuery(NamedTuple):
    terms: list[str]
    """The stems of the content words in order, with repeats. These are what a model reads."""
    weights: dict[str, float]
    """Of each term that the collection holds."""
    supporting: frozenset[str]
    """Those of the weighted terms that add to the score of a match, and never make one."""
    words: list[QueryWord]


class QueryAnalyzer:
    def __init__(self, reader: IndexReader) -> None:
        self._reader, self._analyzer = reader, reader.analyzer

    def analyse(self, pieces: Iterable[Piece]) -> AnalysedQuery:
        text = " ".join(piece.text for piece in pieces)
        tokens = self._analyzer.tokens(text)
        terms = [token.term for token in tokens]
        held = self._reader.statistics(terms).terms
        weights = {term: float(count) for term, count in Counter(terms).items() if term in held}
        words = [
            QueryWord(text[start:end], term, (term,) if term in held else ())
            for term, _, start, end in tokens
        ]
        return AnalysedQuery(terms, weights, frozenset(), words)

    def word(self, text: str, field: str = "") -> Condition | None:
        """What it takes to have an unquoted word, in any of its forms."""
        return self.phrase(text, field)

    def phrase(self, text: str, field: str = "", slack: int | None = None) -> Condition | None:
        """What it takes to have these words in a row, or with `slack` near each other."""
        terms = tuple(self._analyzer.terms(text))
        if slack is not None and len(terms := tuple(dict.fromkeys(terms))) > 1:
            return Near(terms, slack, field == TITLE)
        return Phrase(terms, field == TITLE) if terms else None

    def all_words(self, text: str) -> Condition | None:
        return all_of(Phrase((term,)) for term in self._analyzer.terms(text))

    def is_searched(self, field: str) -> bool:
        return field == TITLE
