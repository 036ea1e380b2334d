"""What a search returns."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, cast

from gistdex.document import PAGE_BREAK, Document
from gistdex.search.coverage import Coverage
from gistdex.search.highlight import Highlighter
from gistdex.search.snippets import Snippet
from gistdex.store.sqlite.stored import Stored


@dataclass(frozen=True)
class Passage:
    text: str
    start: int
    """Where it starts in the document's text, in characters."""
    end: int
    page: int | None = None
    """The page on which it starts, counted from 1, where the document has pages."""
    heading: tuple[str, ...] = ()
    """The headings above it, outermost first."""
    line: int | None = None
    """Its first line in the file, counted from 1, where the format has lines."""
    anchor: str | None = None
    """What follows ``#`` in a link to its section."""

    @property
    def heading_path(self) -> str:
        """The headings on one line."""
        return " > ".join(self.heading)


class Context(NamedTuple):
    """What the hits of one page share."""

    highlighter: Highlighter
    coverage: Coverage
    of_passages: bool


class _StoredDocument:
    """A field that is the hit's stored document, decompressed on demand, unless one is given."""

    def __get__(self, hit: "Hit | None", _: type) -> Any:
        return self if hit is None else vars(hit).get("document") or hit._stored.document

    def __set__(self, hit: "Hit", document: Any) -> None:
        if document is not self:
            vars(hit)["document"] = document


@dataclass(frozen=True)
class Hit:
    """It holds its document, so it stays usable after the index has changed or closed.

    All but the scores is worked out when it is first read.
    """

    id: str
    score: float
    """Orders the hits of one query, and no more."""
    keyword: float
    """The raw lexical score."""
    semantic: float | None
    """The raw score of the best code. None where codes played no part."""
    document: Document = field(default=cast(Document, _StoredDocument()), repr=False)
    _: KW_ONLY
    _stored: Stored = field(repr=False, compare=False)
    _passage_number: int = field(repr=False)
    _context: Context = field(repr=False, compare=False)
    _place: int = field(repr=False, compare=False)
    """Its place in the summary of the matches."""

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
    def coverage(self) -> float:
        """From 0 to 1: the share of the query's words that it has, weighted by rarity.

        Words that no document has count too. Unlike `score`, it can be compared between queries.
        """
        return self._context.coverage.share(self._terms)

    @property
    def is_match(self) -> bool:
        """Whether it is a keyword match. Any other hit was found by its meaning alone."""
        return self._context.coverage.is_match(self._terms)

    @cached_property
    def passage(self) -> Passage:
        """The passage that matched best."""
        text, (start, end) = self.document.text, self._span
        words = text[start:end]
        first_word = end - len(words.lstrip()) if words.strip() else start
        page = text.count(PAGE_BREAK, 0, first_word) + 1 if PAGE_BREAK in text else None
        _, heading, line, anchor = self.document.locate(first_word)
        return Passage(words, start, end, page, heading, line, anchor)

    @property
    def citation(self) -> str:
        """The id with the passage's place: ``id:line``, ``id, page N`` or ``id#anchor``."""
        passage = self.passage
        if passage.line:
            return f"{self.id}:{passage.line}"
        if passage.page:
            return f"{self.id}, page {passage.page}"
        return f"{self.id}#{passage.anchor}" if passage.anchor else self.id

    @property
    def snippet(self) -> str:
        """The best stretch of the passage, as plain text on one line."""
        return self._snippet.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The start and end of each matching word in `snippet`, in characters."""
        return self._snippet.highlights

    @cached_property
    def excerpt(self) -> Snippet:
        """The snippet and its highlights, with the file's line breaks where the text has them."""
        if not (self.passage.line and self.passage.text.strip()):
            return self._snippet
        return self._context.highlighter.snippet(self.passage.text, keep_lines=True)

    @property
    def title_highlights(self) -> list[tuple[int, int]]:
        """The matching words in `title`."""
        highlighter = self._context.highlighter
        return highlighter.places(self.title, highlighter.terms)

    @property
    def text_highlights(self) -> list[tuple[int, int]]:
        """The matching words in the whole of the document's text."""
        highlighter = self._context.highlighter
        return highlighter.places(self.document.text, highlighter.terms)

    @property
    def related(self) -> list[str]:
        """Up to three other words of the passage that the model ties to the query."""
        return list(self._related.values())

    @property
    def related_highlights(self) -> list[tuple[int, int]]:
        """Where those words are in `snippet`."""
        return self._context.highlighter.places(self.snippet, self._related)

    @property
    def _span(self) -> tuple[int, int]:
        return self._stored.span(self._passage_number)

    @property
    def _words(self) -> str:
        start, end = self._span
        return self.document.text[start:end].strip() or self.title

    @cached_property
    def _terms(self) -> frozenset[str]:
        """Those of the query that it has. A passage has its title and its headings too."""
        highlighter, coverage, of_passages = self._context
        terms = coverage.summary.terms_of_hits[self._place]
        if not (terms and of_passages) or self._span == (0, len(self.document.text)):
            return terms
        own = "\n".join([self.title, *self.passage.heading, self.passage.text])
        return terms & highlighter.terms_in(own)

    @cached_property
    def _related(self) -> dict[str, str]:
        return self._context.highlighter.related(f"{self.title} {self._words}")

    @cached_property
    def _snippet(self) -> Snippet:
        return self._context.highlighter.snippet(self._words)

    def to_dict(self) -> dict[str, Any]:
        """What ``search --json`` prints."""
        passage = vars(self.passage) | {"heading": list(self.passage.heading) or None}
        return {
            "id": self.id,
            "score": self.score,
            "keyword": self.keyword,
            "semantic": self.semantic,
            "coverage": self.coverage,
            "is_match": self.is_match,
            "title": self.title,
            "title_highlights": [list(span) for span in self.title_highlights],
            "labels": list(self.labels),
            "fields": self.fields,
            "snippet": self.snippet,
            "highlights": [list(span) for span in self.highlights],
            "passage": {key: value for key, value in passage.items() if value is not None},
        }
