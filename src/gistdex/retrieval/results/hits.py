"""What a search returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from gistdex.document import PAGE_BREAK, Document
from gistdex.retrieval.results.highlight import Highlighter
from gistdex.retrieval.results.snippets import Snippet


@dataclass(frozen=True)
class Passage:
    text: str
    start: int
    """Where it starts in the document's text, in characters."""
    end: int
    page: int | None = None
    """The page on which it starts, counted from 1, where the document has pages."""


@dataclass(frozen=True)
class Hit:
    """It holds its document, so it stays usable after the index has changed or closed."""

    id: str
    score: float
    """Orders the hits of one query, and no more."""
    keyword: float
    """The raw lexical score."""
    semantic: float | None
    """The raw score of the best code. None where codes played no part."""
    document: Document = field(repr=False)
    _span: tuple[int, int] = field(repr=False)
    _highlighter: Highlighter = field(repr=False, compare=False)

    @property
    def title(self) -> str:
        return self.document.title

    @property
    def labels(self) -> tuple[str, ...]:
        return self.document.labels

    @property
    def fields(self) -> dict[str, Any]:
        return self.document.fields

    @property
    def passage(self) -> Passage:
        """The passage that matched best."""
        text, (start, end) = self.document.text, self._span
        words = text[start:end]
        first_word = end - len(words.lstrip())
        page = text.count(PAGE_BREAK, 0, first_word) + 1 if PAGE_BREAK in text else None
        return Passage(words, start, end, page)

    @property
    def snippet(self) -> str:
        """Plain text, made when it is first read."""
        return self._snippet.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The start and end of each matching word in `snippet`, in characters."""
        return self._snippet.highlights

    @property
    def related(self) -> list[str]:
        """Up to three other words of the passage that the model ties to the query."""
        return list(self._related.values())

    @property
    def related_highlights(self) -> list[tuple[int, int]]:
        """Where those words are in `snippet`."""
        return self._highlighter.places(self.snippet, self._related)

    @property
    def _words(self) -> str:
        start, end = self._span
        return self.document.text[start:end].strip() or self.title

    @cached_property
    def _related(self) -> dict[str, str]:
        return self._highlighter.related(f"{self.title} {self._words}")

    @cached_property
    def _snippet(self) -> Snippet:
        return self._highlighter.snippet(self._words)

    def to_dict(self) -> dict[str, Any]:
        """What ``search --json`` prints."""
        return {
            "id": self.id,
            "score": self.score,
            "keyword": self.keyword,
            "semantic": self.semantic,
            "title": self.title,
            "labels": list(self.labels),
            "fields": self.fields,
            "snippet": self.snippet,
            "highlights": [list(span) for span in self.highlights],
            "passage": {k: v for k, v in vars(self.passage).items() if v is not None},
        }
