"""What a search returns."""

import os
import re
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import lru_cache
from typing import Any, Self

from gistdex.document import PAGE_BREAK, Document
from gistdex.engine.plan import Ranked
from gistdex.search.coverage import Coverage
from gistdex.search.snippets import Highlighter, Snippet
from gistdex.store.sqlite.ledger import shown
from gistdex.store.sqlite.stored import Stored
from gistdex.text.memo import lazy

_ESCAPED_BYTE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
"""How an origin spells a byte of a file's name that is not UTF-8."""
_NEW = object.__new__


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


@dataclass(frozen=True)
class Hit:
    """A document that a search found. It stays usable after the index has changed or closed.

    All but the scores is worked out when it is first read.
    """

    id: str
    score: float
    """Orders the hits of one query, and no more."""
    keyword: float
    """The raw lexical score."""
    semantic: float | None
    """The raw score of the best code. None where codes played no part."""
    document: Document = field(repr=False)
    _: KW_ONLY
    _stored: Stored = field(repr=False, compare=False)
    copies: tuple[str, ...] = ()
    """The ids of the repository's files that repeat this one, and are folded into its hit."""
    _spans: tuple[tuple[int, int], ...] = field(repr=False)
    """Where the best passages are in the text."""
    _terms: frozenset[str] = field(repr=False, compare=False)
    """The query's terms that it has. A passage has its title and its headings too."""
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
        """The hits of a page. They go round the constructor, which is slow in a frozen class."""
        hits = []
        for (id, _, _, spans, score, keyword, semantic, terms, copies), stored in zip(
            page, documents, strict=True
        ):
            hits.append(hit := _NEW(cls))
            own = hit.__dict__
            own["id"], own["score"], own["keyword"] = id, score, keyword
            own["semantic"], own["_stored"] = semantic if semantic == semantic else None, stored
            own["copies"], own["_spans"], own["_terms"] = copies, spans, terms
            own["_highlighter"], own["_coverage"] = highlighter, coverage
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
        return _path_of(self._stored.origin)

    @property
    def coverage(self) -> float:
        """The share of the query's words that it has, weighted by rarity, from 0 to 1.

        Words that no document has count too. Unlike `score`, it can be compared between queries.
        """
        return self._coverage.share(self._terms)

    @property
    def is_match(self) -> bool:
        """Whether it is a keyword match, which is counted. Other hits come by meaning, or meet a
        query's constraints and have none of its bare words.
        """
        return self._coverage.is_match(self.id, self._terms)

    @lazy
    def passage(self) -> Passage:
        """The passage that matched best."""
        return Passage(**self._place(*self._spans[0]))

    @property
    def places(self) -> list[Passage]:
        """Up to five of the document's best passages, best first. `passage` is the first."""
        return [Passage(**self._place(*span)) for span in self._spans]

    def at(self, place: Passage) -> Self:
        """The same hit, with the passage, snippet, excerpt and citation of one of its `places`."""
        return replace(self, _spans=((place.start, place.end),))

    def _place(self, start: int, end: int) -> dict[str, Any]:
        """The fields of a `Passage` that have a value."""
        document = self.document
        words = (text := document.text)[start:end]
        place: dict[str, Any] = {"text": words, "start": start, "end": end}
        first_word = end - (len(words.lstrip()) or len(words))
        if PAGE_BREAK in text:
            place["page"] = text.count(PAGE_BREAK, 0, first_word) + 1
        if document.sections:
            _, heading, line, anchor = document.locate(first_word)
            found = {"heading": heading or None, "line": line, "anchor": anchor}
            place |= {name: value for name, value in found.items() if value is not None}
        return place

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
        """The best part of the passage, as plain text on one line."""
        return self._snippet.text

    @property
    def highlights(self) -> list[tuple[int, int]]:
        """The start and end of each matching word in `snippet`, in characters."""
        return self._snippet.highlights

    @lazy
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

    @lazy
    def _related(self) -> dict[str, str]:
        return self._highlighter.related(f"{self.title} {self.passage.text}")

    @lazy
    def _snippet(self) -> Snippet:
        given, (start, end) = self.__dict__.get("document"), self._spans[0]
        title, text = (given.title, given.text) if given else self._stored.prose()
        return self._highlighter.snippet(text[start:end].strip() or title, self._terms)

    def to_dict(self) -> dict[str, Any]:
        """What ``search --json`` prints."""
        document, terms, passage = self.document, self._terms, self._place(*self._spans[0])
        if "heading" in passage:
            passage["heading"] = list(passage["heading"])
        snippet, highlights = self._snippet
        return {
            "id": self.id,
            "score": self.score,
            "keyword": self.keyword,
            "semantic": self.semantic,
            "coverage": self._coverage.share(terms),
            "is_match": self._coverage.is_match(self.id, terms),
            "title": document.title,
            "title_highlights": list(map(list, self._highlighter.places(document.title, terms))),
            "labels": list(document.labels),
            "fields": document.fields,
            "snippet": snippet,
            "highlights": list(map(list, highlights)),
            "passage": passage,
        }


def document(hit: Hit) -> Document:
    return hit._stored.document


# A hit of a search decompresses its document when that is first read. This comes after the class,
# since a dataclass would take it for the field's default.
Hit.document = lazy(document)  # type: ignore[assignment]


@lru_cache(1_024)
def _path_of(origin: str) -> str | None:
    path = shown(origin)
    if not os.path.isabs(path):  # noqa: PTH117
        return None
    return os.path.normpath(_ESCAPED_BYTE.sub(lambda byte: chr(int(byte[1], 16)), path))
