"""From text to the terms that are indexed, learned and searched."""

import zlib
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from gistdex.document import Document
from gistdex.text import languages
from gistdex.text.fields import SearchedFields
from gistdex.text.memo import Memo
from gistdex.text.stemming import stemmer_version
from gistdex.text.stop_words import stop_words as usual_stop_words
from gistdex.text.terms import FIELD, SPELLING, kind_of, stem_of, variant_term
from gistdex.text.tokens import original_spans, regularised, token_spans, token_texts
from gistdex.text.words import Language

REVISION = 3
"""Raise it with any change to the terms that a text gives. Stored segments are then rebuilt."""
_REMEMBERED = 200_000


class Token(NamedTuple):
    term: str
    word: str
    """The spelling in lower case, which is what users are shown."""
    start: int
    end: int


class Analyzer:
    """Cuts text into tokens, and folds and stems them.

    `terms` and `tokens` give the stems of the content words, which is all that a model reads.
    `marks` adds what else finds a text: see `gistdex.text.terms`. No token spans white space, so
    each distinct white-space-separated chunk is analysed once.
    """

    def __init__(
        self,
        language: str = "english",
        stop_words: Mapping[str, Iterable[str]] | None = None,
        fields: SearchedFields | None = None,
    ) -> None:
        """`language` can be several, with commas. `stop_words` are by language."""
        self.language = languages.language_named(language)
        self.languages = [
            Language(name, (stop_words or {}).get(name, usual_stop_words(name)))
            for name in self.language.split(",")
        ]
        self.stop_words = frozenset().union(*(one.stop_words for one in self.languages))
        self.fields = fields or SearchedFields()
        self._chunk_terms = {one: Memo(one.content_stems, _REMEMBERED) for one in self.languages}
        self.marks = Memo(self._marks, _REMEMBERED, len)
        """Every term that finds a chunk, in any of the languages, with its span."""
        self._starts = Memo(_unchanged_start, _REMEMBERED // 4)

    def __reduce__(self) -> tuple[Any, ...]:
        stop_words = {one.name: one.stop_words for one in self.languages}
        return type(self), (self.language, stop_words, self.fields)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two analyzers that give every document the same terms."""
        stop_words = [(one.name, sorted(one.stop_words)) for one in self.languages]
        facts = REVISION, stemmer_version(), stop_words, sorted(self.fields.choice.items())
        return f"{zlib.crc32(ascii(facts).encode()):08x}"

    def terms(self, text: str) -> list[str]:
        of_chunk = self._chunk_terms[self.language_of(text)].__getitem__
        return list(chain.from_iterable(map(of_chunk, regularised(text).split())))

    def tokens(self, text: str) -> list[Token]:
        """The terms with their places. Slower than `terms`."""
        regular, words = regularised(text), self.language_of(text).words
        found = [
            Token(word.stem, word.text, start, end)
            for start, end in token_spans(regular)
            if (word := words[regular[start:end]]).stem and not word.is_function_word
        ]
        if len(text) == len(regular):
            return found
        spans = original_spans(text, [(token.start, token.end) for token in found])
        return [Token(*token[:2], *span) for token, span in zip(found, spans, strict=True)]

    def starts_of(self, terms: Iterable[str]) -> set[str] | None:
        """Letters of which a word in ASCII must have some, to have one of the terms, if known."""
        return set(map(self._starts.__getitem__, terms)) if self.language == "english" else None

    def phrase_terms(self, text: str) -> tuple[str, ...]:
        """The terms that have a place in a phrase: the stems, and the function words."""
        words = self.language_of(text).sequence(regularised(text))
        return tuple(word.term for word in words)

    def words(self, text: str) -> list[str]:
        """Every token in lower case, function words included."""
        return list(map(self.word, token_texts(regularised(text))))

    def word(self, token: str) -> str:
        return self.languages[0].fold(token)

    def term(self, word: str) -> str:
        """The stem of a lower-case word in the first language. A function word's is empty."""
        return self.languages[0].content_stem(word)

    def language_of(self, text: str) -> Language:
        """A text's language, by its function words and letters. In doubt, it is the first."""
        return self._clear_language(text) or self.languages[0]

    def likeliest_first(self, text: str) -> list[Language]:
        if len(self.languages) == 1:
            return self.languages
        first = self.language_of(text)
        return [first, *(language for language in self.languages if language is not first)]

    def language_of_document(self, document: Document) -> Language:
        """A document's language. In doubt it asks a library that is too slow for a query."""
        if len(self.languages) == 1:
            return self.languages[0]
        text = f"{document.title} {document.text[: languages.SAMPLE]}"
        by_name = {one.name: one for one in self.languages}
        return self._clear_language(text) or by_name[languages.likeliest_of(by_name, text)]

    def _marks(self, chunk: str) -> tuple[tuple[str, int, int], ...]:
        if chunk.isascii() and chunk.isalpha() and len(self.languages) == 1:
            return self.languages[0].marks_of(chunk)
        text, found = regularised(chunk), []
        spans = token_spans(text, negations=True)
        for language in self.languages:
            for start, end in spans:
                for term, first, last in language.marks[text[start:end]]:
                    found.append((term, start + first, start + last))
            for stem, span in language.joined(text):
                found.append((variant_term(stem), *span))
        return tuple(sorted(dict.fromkeys(found), key=itemgetter(1)))

    def _clear_language(self, text: str) -> Language | None:
        if len(self.languages) == 1:
            return self.languages[0]
        place = languages.by_function_words([one.function_words for one in self.languages], text)
        return None if place is None else self.languages[place]


def _unchanged_start(term: str) -> str:
    """How every English word with this term starts. The stemmer rewrites at most two letters."""
    if kind_of(term) in (SPELLING, FIELD):
        return ""
    stem = "".join(filter(str.isalnum, stem_of(term)))
    return stem[:-2] + stem[-2:].rstrip("eily") or stem[:1]
