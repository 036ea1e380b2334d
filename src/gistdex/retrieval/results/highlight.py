"""What shows why a text answers a query."""

from collections.abc import Container, Mapping
from dataclasses import dataclass

from gistdex.models.contract import Encoder
from gistdex.retrieval.related_words import related_in
from gistdex.retrieval.results.snippets import Snippet, Span, snippet_of
from gistdex.text.analyzer import Analyzer


@dataclass(frozen=True)
class Highlighter:
    term_weights: Mapping[str, float]
    """How much it is worth to show each of the query's terms."""
    analyzer: Analyzer
    encoder: Encoder | None

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A hit that is copied or sent elsewhere leaves the model behind."""
        return type(self), (self.term_weights, self.analyzer, None)

    def snippet(self, text: str) -> Snippet:
        return snippet_of(text, self.term_weights, self.analyzer)

    def related(self, text: str) -> dict[str, str]:
        """Terms with their spellings, closest first."""
        if not self.encoder:
            return {}
        found = related_in(text, list(self.term_weights), self.encoder, self.analyzer)
        return {near.term: near.word for near in found}

    def places(self, text: str, terms: Container[str]) -> list[Span]:
        spans: list[Span] = []
        for term, _, start, end in self.analyzer.tokens(text):
            if term in terms and (not spans or start >= spans[-1][1]):
                spans.append((start, end))
        return spans
