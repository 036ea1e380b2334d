"""What a search returns."""

import os
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

from gistdex.document import PAGE_BREAK, Document
from gistdex.engine.plan import Ranked
from gistdex.search.coverage import Coverage
from gistdex.search.snippets import Highlighter, Snippet
from gistdex.store.origins import shown
from gistdex.store.sqlite.stored import Stored

_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
"""How an origin spells a byte of a file's name that is not UTF-8."""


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
    copies: tuple[str, ...] = ()
    """The ids of the repository's files that repeat this one, and are folded into its hit."""
    _spans: tuple[tuple[int, int], ...] = field(repr=False)
    """Of the best passages."""
    _terms: frozenset[str] = field(repr=False, compare=False)
    """Those of the query that it has. A passage has its title and its headings too."""
    _highlighter: Highlighter = field(repr=False, compare=False)
    _coverage: Coverage = field(repr=False, compare=False)

    @classmethod
    def _of_page(
        cls,
        page: Iterable[Ranked],
        documents: Iterable[Stored],
        highlighter: Highlighter,
        coverage: Coverage,
    ) -> list[Self]:
        """It goes round the constructor, which for a frozen class takes three times as long."""
        hits = []
        for (id, _, _, spans, score, keyword, semantic, terms, copies), stored in zip(
            page, documents, strict=True
        ):
            hits.append(hit := object.__new__(cls))
            vars(hit).update(
                id=id,
                score=score,
                keyword=keyword,
                semantic=semantic if semantic == semantic else None,
                _stored=stored,
                copies=copies,
                _spans=spans,
                _terms=terms,
                _highlighter=highlighter,
                _coverage=coverage,
            )
        return hits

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
    def path(self) -> str | None:
        """The absolute path of the file that it came from, or None if it has none.

        For a row, a member or an attachment, that is its table, archive or mail.
        """
        path = shown(self._stored.origin)
        if not os.path.isabs(path):  # noqa: PTH117
            return None
        return os.path.normpath(_ESCAPED_BYTE.sub(lambda byte: chr(int(byte[1], 16)), path))

    @property
    def coverage(self) -> float:
        """From 0 to 1: the share of the query's words that it has, weighted by rarity.

        Words that no document has count too. Unlike `score`, it can be compared between queries.
        """
        return self._coverage.share(self._terms)

    @property
    def is_match(self) -> bool:
        """Whether it is a keyword match, which is counted. Other hits come by meaning, or meet a
        query's demands and have none of its bare words.
        """
        return self._coverage.is_match(self._terms)

    @cached_property
    def passage(self) -> Passage:
        """The passage that matched best."""
        return self._passage_at(*self._spans[0])

    @property
    def places(self) -> list[Passage]:
        """Up to five of the document's best passages, best first. `passage` is the first."""
        return [self._passage_at(*span) for span in self._spans]

    def at(self, place: Passage) -> Self:
        """The same hit, with the passage, snippet, excerpt and citation of one of its `places`."""
        return replace(self, _spans=((place.start, place.end),))

    def _passage_at(self, start: int, end: int) -> Passage:
        text = self.document.text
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
        return self._highlighter.excerpt(self.passage.text, self._terms)

    @property
    def title_highlights(self) -> list[tuple[int, int]]:
        """The matching words in `title`."""
        return self._highlighter.places(self.title, self._terms)

    @property
    def text_highlights(self) -> list[tuple[int, int]]:
        """The matching words in the whole of the document's text."""
        return self._highlighter.places(self.document.text, self._terms)

    @property
    def related(self) -> list[str]:
        """Up to three other words of the passage that the model ties to the query."""
        return list(self._related.values())

    @property
    def related_highlights(self) -> list[tuple[int, int]]:
        """Where those words are in `snippet`."""
        return self._highlighter.places_of(self.snippet, self._related)

    @cached_property
    def _related(self) -> dict[str, str]:
        return self._highlighter.related(f"{self.title} {self.passage.text}")

    @property
    def _snippet(self) -> Snippet:
        """It is kept by hand, since `cached_property` takes a lock before Python 3.12."""
        if "_shown" not in (own := vars(self)):
            given, (start, end) = own.get("document"), self._spans[0]
            title, text = (given.title, given.text) if given else self._stored.prose()
            own["_shown"] = self._highlighter.snippet(text[start:end].strip() or title, self._terms)
        return own["_shown"]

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
