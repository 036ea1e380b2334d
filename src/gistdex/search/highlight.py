"""What shows why a text answers a query."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

from gistdex.models.contract import Encoder
from gistdex.query.related_words import related_in
from gistdex.retrieval.plan import Statistics
from gistdex.search.snippets import Snippet, Span, places_of, snippet_of
from gistdex.text.analyzer import Analyzer


class Highlighter:
    def __init__(
        self,
        terms: Collection[str],
        statistics: Statistics,
        analyzer: Analyzer,
        encoder: Encoder | None,
    ) -> None:
        self.terms, self._statistics = terms, statistics
        self._analyzer, self._encoder = analyzer, encoder

    def __reduce__(self) -> tuple[Any, ...]:
        """A hit that is copied or sent elsewhere leaves the model behind."""
        return type(self), (self.terms, self._statistics, self._analyzer, None)

    def snippet(self, text: str, *, keep_lines: bool = False) -> Snippet:
        return snippet_of(text, self._term_weights, self._analyzer, keep_lines=keep_lines)

    def places(self, text: str, terms: Collection[str]) -> list[Span]:
        return places_of(text, terms, self._analyzer)

    def terms_in(self, text: str) -> set[str]:
        return {mark.term for mark in self._analyzer.marks(text)}

    def related(self, text: str) -> dict[str, str]:
        """Terms with their spellings, closest first."""
        if not self._encoder:
            return {}
        found = related_in(text, list(self.terms), self._encoder, self._analyzer)
        return {near.term: near.word for near in found}

    @cached_property
    def _term_weights(self) -> dict[str, float]:
        """How much it is worth to show each of the query's terms."""
        idf = self._statistics.idf()
        return {term: idf[term] for term in self.terms}
