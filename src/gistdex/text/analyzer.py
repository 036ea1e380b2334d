"""From text to the terms that are indexed, learned and searched."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain, repeat
from typing import Any, NamedTuple

from gistdex.document import Document
from gistdex.text import languages
from gistdex.text.fields import SearchedFields
from gistdex.text.memo import Memo
from gistdex.text.stop_words import stop_words as usual_stop_words
from gistdex.text.terms import FIELD, SPELLING, field_term, kind_of, stem_of, variant_term
from gistdex.text.tokens import Span, original_spans, regularised, token_spans, token_texts
from gistdex.text.variants import JOINERS, part_spans
from gistdex.text.words import Language

VERSION = 2
"""Of the analysis. Indexes and pickles of version 1 go on being analysed as they were."""

_REMEMBERED = 200_000
_WITHOUT_JOINERS = str.maketrans("", "", JOINERS)


class Token(NamedTuple):
    term: str
    word: str
    """The spelling in lower case, which is what users are shown."""
    start: int
    end: int


class DocumentTerms(NamedTuple):
    """What the keyword index would hold of a document. No phrase runs across an empty string."""

    title: list[str]
    body: list[str]
    """All of the document, with the title."""


class Analyzer:
    """Cuts text into tokens, and folds and stems them.

    `terms` and `tokens` give the stems of the content words, which is all that a model reads.
    `marks` and `document_terms` add what else finds a text: see `gistdex.text.terms`.
    No token spans white space, so each distinct white-space-separated chunk is analysed once.
    """

    def __init__(
        self,
        language: str = "english",
        stop_words: Iterable[str] | Mapping[str, Iterable[str]] | None = None,
        version: int | None = None,
        fields: SearchedFields | None = None,
    ) -> None:
        """`language` can be several, with commas. `stop_words` are then by language.

        Version 1 stored a list of stop words and no version, so that is what those two mean.
        """
        self.language = languages.language_named(language)
        if stop_words is not None and not isinstance(stop_words, Mapping):
            stop_words, version = {self.language: stop_words}, version or 1
        self.version = version or VERSION
        self.languages = [
            Language(name, (stop_words or {}).get(name, usual_stop_words(name)), self.version)
            for name in self.language.split(",")
        ]
        self.stop_words = frozenset().union(*(one.stop_words for one in self.languages))
        self.fields = (fields or SearchedFields()) if self.version > 1 else SearchedFields({})
        self._chunk_terms = {one: Memo(one.content_stems, _REMEMBERED) for one in self.languages}
        self._chunk_marks = Memo(self._terms_of_marks, _REMEMBERED)

    def __reduce__(self) -> tuple[Any, ...]:
        stop_words = {one.name: one.stop_words for one in self.languages}
        return type(self), (self.language, stop_words, self.version, self.fields)

    def terms(self, text: str) -> list[str]:
        of_chunk = self._chunk_terms[self.language_of(text)].__getitem__
        return list(chain.from_iterable(map(of_chunk, self.regularised(text).split())))

    def tokens(self, text: str) -> list[Token]:
        """The terms with their places. Slower than `terms`."""
        regular, words = self.regularised(text), self.language_of(text).words
        found = [
            Token(word.stem, word.text, start, end)
            for start, end in token_spans(regular)
            if (word := words[regular[start:end]]).stem and not word.is_function_word
        ]
        return _placed_in(text, regular, found)

    def marks(self, text: str) -> list[Token]:
        """Every term that finds the text, in any of the languages, by place. They may overlap."""
        if self.version == 1:
            return self.tokens(text)
        regular = regularised(text)
        found = {mark: None for one in self.languages for mark in _marks(one, regular)}
        return _placed_in(text, regular, sorted(found, key=lambda mark: mark.start))

    def chunks_holding(
        self, terms: Collection[str], chunks: Sequence[str]
    ) -> list[tuple[int, str]]:
        """Each of the chunks' marks that is one of the terms: the chunk's place, and the term."""
        places: Iterable[int] = range(len(chunks))
        if self.language == "english":
            starts = _unchanged_starts(tuple(terms))
            if len(starts) < len(chunks) / 4 and (text := " ".join(chunks)).isascii():
                places = _places_of(starts, text.lower().translate(_WITHOUT_JOINERS))
        own = self._chunk_marks
        return [(at, term) for at in places for term in own[chunks[at]] if term in terms]

    def document_terms(self, document: Document) -> DocumentTerms:
        """The slow twin of `gistdex.store.building.DocumentAnalyzer`."""
        language = self.language_of_document(document)
        (title, title_others), (text, text_others) = (
            _keywords(language, self.regularised(t)) for t in (document.title, document.text)
        )
        body = [*title, "", *text, "", *title_others, *text_others]
        for path, value in self.fields.values(document):
            words, variants = language.field_stems(regularised(value))
            body += ["", *(field_term(stem, path) for stem in words + variants)]
        return DocumentTerms([*title, "", *title_others], body)

    def phrase_terms(self, text: str) -> tuple[str, ...]:
        """Those that have a place in a phrase: the stems, and the function words among them."""
        words = self.language_of(text).sequence(self.regularised(text))
        return tuple(word.term for word in words)

    def words(self, text: str) -> list[str]:
        """Every token in lower case, function words included."""
        return list(map(self.word, token_texts(self.regularised(text))))

    def word(self, token: str) -> str:
        return self.languages[0].fold(token)

    def term(self, word: str) -> str:
        """The stem of a lower-case word in the first language. A function word's is empty."""
        return self.languages[0].content_stem(word)

    def regularised(self, text: str) -> str:
        return regularised(text) if self.version > 1 else text

    def language_of(self, text: str) -> Language:
        """By its function words and letters. In doubt, the first."""
        return self._clear_language(text) or self.languages[0]

    def likeliest_first(self, text: str) -> list[Language]:
        if len(self.languages) == 1:
            return self.languages
        first = self.language_of(text)
        return [first, *(language for language in self.languages if language is not first)]

    def language_of_document(self, document: Document) -> Language:
        """As `language_of`, but in doubt it asks a library that is too slow to load for a query."""
        if len(self.languages) == 1:
            return self.languages[0]
        text = f"{document.title} {document.text[: languages.SAMPLE]}"
        by_name = {one.name: one for one in self.languages}
        return self._clear_language(text) or by_name[languages.likeliest_of(by_name, text)]

    def _terms_of_marks(self, chunk: str) -> tuple[str, ...]:
        if self.version == 1:
            return tuple({token.term: None for token in self.tokens(chunk)})
        piece = regularised(chunk.lstrip("([").rstrip(".,;:)]"))
        found = [one.keywords[piece] for one in self.languages]
        # A joined form starts where its first word does.
        ordered = (term for words, others in found for term in (*words[:1], *others, *words[1:]))
        return tuple(dict.fromkeys(ordered))

    def _clear_language(self, text: str) -> Language | None:
        if len(self.languages) == 1:
            return self.languages[0]
        place = languages.by_function_words([one.function_words for one in self.languages], text)
        return None if place is None else self.languages[place]


def _keywords(language: Language, text: str) -> tuple[list[str], list[str]]:
    """The terms that have a place, and those that have none."""
    placed, unplaced = zip(*map(language.keywords.__getitem__, text.split(" ")), strict=True)
    return [*chain.from_iterable(placed)], [*chain.from_iterable(unplaced)]


def _marks(language: Language, text: str) -> Iterable[Token]:
    for start, end in token_spans(text, negations=True):
        word = language.words[token := text[start:end]]
        if not word.stem:
            continue
        yield Token(word.term, word.text, start, end)
        for term in word.other_terms[len(word.parts) :]:
            yield Token(term, word.text, start, end)
        for stem, (a, b) in zip(word.parts, part_spans(token) if word.parts else (), strict=True):
            yield Token(variant_term(stem), token[a:b].lower(), start + a, start + b)
    for stem, (start, end) in language.joined(text):
        yield Token(variant_term(stem), text[start:end].lower(), start, end)


def _placed_in(text: str, regular: str, tokens: list[Token]) -> list[Token]:
    if len(text) == len(regular):
        return tokens
    spans: Sequence[Span] = original_spans(text, [(token.start, token.end) for token in tokens])
    return [Token(token.term, token.word, *span) for token, span in zip(tokens, spans, strict=True)]


@lru_cache(16)
def _unchanged_starts(terms: tuple[str, ...]) -> set[str]:
    """The hits of a page all ask for the same."""
    return set(map(_unchanged_start, terms)) - {""}


def _unchanged_start(term: str) -> str:
    """How every English word with this term starts. The stemmer rewrites at most two letters."""
    if kind_of(term) in (SPELLING, FIELD):
        return ""
    stem = stem_of(term).translate(_WITHOUT_JOINERS)
    return stem[:-2] + stem[-2:].rstrip("eily") or stem[:1]


def _places_of(parts: Iterable[str], text: str) -> Iterable[int]:
    """Which of the text's chunks have one of the parts in them."""
    found = []
    for part in parts:
        at = -1
        while (at := text.find(part, at + 1)) >= 0:
            found.append(at)
    found.sort()
    gaps = map(text.count, repeat(" "), [0, *found], found)
    return dict.fromkeys(accumulate(gaps))
