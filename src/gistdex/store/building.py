"""From documents to term ids. `Analyzer.document_terms` is the slow twin.

The ids are provisional, so this needs no store and can run in another process. `LexiconWriter`
turns them into the index's own.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.document import Document
from gistdex.store.sqlite.term_ids import (
    FIELD_WORD,
    FIRST_ROLES,
    FUNCTION_WORD,
    GAP,
    HEADING,
    UNPLACED,
)
from gistdex.text.analyzer import Analyzer
from gistdex.text.definitions import defined_in
from gistdex.text.memo import Memo
from gistdex.text.numbering import TERM_ID, Numberer, as_bytes
from gistdex.text.passages import passage_spans
from gistdex.text.terms import field_term, variant_term
from gistdex.text.tokens import regularised, token_texts
from gistdex.text.words import Language, Word

_REMEMBERED_TOKENS, _REMEMBERED_CHUNKS, _MOST_IDS = 1_000_000, 100_000, 2_000_000
_REMEMBERED_VALUES, _LONGEST_REMEMBERED = 5_000, 200
_CHARACTERS_RANKED = 500_000
_LONGEST_HEADING, _MOST_HEADING_WORDS = 300, 60
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]{4,})?")

Spans = list[tuple[int, int]]
Name = tuple[str, int] | tuple[str, str, bool]
"""A term and its role, or a word, its stem and whether that has other spellings."""


class Numbered(NamedTuple):
    """Some documents. Each is a text for its fields and title, and then one for each passage."""

    places: list[int]
    """Their positions among those that were given."""
    ids: np.ndarray
    offsets: np.ndarray
    """Of the texts."""
    spans: list[Spans]


class Analysed(NamedTuple):
    parts: list[Numbered]
    """One for each language."""
    first_id: int
    names: list[Name]
    """What the ids from `first_id` on stand for. Earlier ones are as in the last answer."""
    acronyms: list[tuple[str, str]]


class DocumentAnalyzer:
    """Of one write."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer, self._lexicon = analyzer, _ProvisionalLexicon()
        self._by_language: dict[Language, _LanguageIds] = {}

    def analyse(self, documents: Sequence[Document]) -> Analysed:
        if len(self._lexicon) > _MOST_IDS:
            self.close()
        places: dict[Language, list[int]] = {}
        for place, language in enumerate(map(self._analyzer.language_of_document, documents)):
            places.setdefault(language, []).append(place)
        parts = [
            Numbered(own, *self._number(language, [documents[place] for place in own]))
            for language, own in places.items()
        ]
        return Analysed(parts, *self._lexicon.take_new(), defined_in(documents))

    def close(self) -> None:
        """Frees the tables now. They refer to each other, so it would take a full collection."""
        for ids in self._by_language.values():
            vars(ids).clear()
        self._by_language, self._lexicon = {}, _ProvisionalLexicon()

    def _number(
        self, language: Language, documents: Sequence[Document]
    ) -> tuple[np.ndarray, np.ndarray, list[Spans]]:
        """Each text has a preamble: a title the fields, and a passage its headings."""
        if language not in self._by_language:
            self._by_language[language] = _LanguageIds(language, self._lexicon)
            self._by_language[language].number_commonest_first(documents)
        ids = self._by_language[language]
        spans = [passage_spans(document.text, document.sections) for document in documents]
        texts: list[str] = []
        preambles: list[Sequence[int]] = []
        for document, own in zip(documents, spans, strict=True):
            texts.append(document.title)
            texts += [document.text[start:end] for start, end in own]
            preambles.append(ids.of_fields(self._analyzer.fields.values(document)))
            preambles += ids.of_headings(document, own)
        numbered = ids.numberer.number(list(map(self._analyzer.regularised, texts)))
        return *_with_preambles(*numbered, preambles), spans


class _ProvisionalLexicon(dict[Name, int]):
    def __init__(self) -> None:
        self._new: list[Name] = []

    def __missing__(self, name: Name) -> int:
        self._new.append(name)
        number = self[name] = len(FIRST_ROLES) + len(self)
        return number

    def word_id(self, word: Word) -> int:
        return self[word.text, word.stem, word.has_other_spellings]

    def take_new(self) -> tuple[int, list[Name]]:
        new, self._new = self._new, []
        return len(FIRST_ROLES) + len(self) - len(new), new


class _LanguageIds:
    """The ids of pieces of text in one language. Each distinct piece is analysed once."""

    def __init__(self, language: Language, lexicon: _ProvisionalLexicon) -> None:
        self._language, self._lexicon = language, lexicon
        self._has_extras = language.version > 1
        self._of_token = Memo(self._token_ids, _REMEMBERED_TOKENS).__getitem__
        self._field_stems = Memo(language.field_stems, _REMEMBERED_CHUNKS).__getitem__
        self._of_field = lru_cache(_REMEMBERED_VALUES)(self._field_ids)
        self._of_heading = Memo(self._heading_ids, _REMEMBERED_CHUNKS).__getitem__
        self.numberer = Numberer(self._piece_ids)

    def number_commonest_first(self, documents: Sequence[Document]) -> None:
        """Low ids take fewer bytes, and ids are given out as words are met."""
        sample = " ".join(document.text[:2_000] for document in documents)[:_CHARACTERS_RANKED]
        counts = Counter(word for word in sample.split() if word.isascii() and word.isalpha())
        for word, count in counts.most_common():
            if count > 1:
                self._of_token(word)

    def of_fields(self, values: Iterable[tuple[str, str]]) -> list[int]:
        ids: list[int] = []
        last_path = None
        for path, value in values:
            if path == last_path:
                ids.append(GAP)
            is_short = len(value) < _LONGEST_REMEMBERED
            ids += self._of_field(path, value) if is_short else self._field_ids(path, value)
            last_path = path
        return ids

    def of_headings(self, document: Document, spans: Spans) -> list[Sequence[int]]:
        if not (document.sections and self._has_extras):
            return [()] * len(spans)
        sections = iter(document.sections)
        section, following = next(sections), next(sections, None)
        found: list[Sequence[int]] = []
        for start, _ in spans:
            while following and following.start <= start:
                section, following = following, next(sections, None)
            ids = [*chain.from_iterable(map(self._of_heading, section.heading))]
            found.append([HEADING, *ids[:_MOST_HEADING_WORDS], HEADING] if ids else ())
        return found

    def _field_ids(self, path: str, value: str) -> list[int]:
        if _PLAIN_NUMBER.fullmatch(value):  # Most ids are, and each is met only once.
            return [self._lexicon[field_term(value, path), FIELD_WORD]]
        chunks = map(self._field_stems, regularised(value).split(" "))
        stems = chain(*chain(*zip(*chunks, strict=True)))  # The words, and then the variants.
        return [self._lexicon[field_term(stem, path), FIELD_WORD] for stem in stems]

    def _heading_ids(self, heading: str) -> list[int]:
        words = self._language.sequence(regularised(heading[:_LONGEST_HEADING]))
        return [self._lexicon.word_id(word) for word in words if not word.is_function_word]

    def _piece_ids(self, piece: str) -> bytes:
        ids = b"".join(map(self._of_token, token_texts(piece, negations=self._has_extras)))
        if joined := self._language.joined(piece):
            return ids + self._unplaced(variant_term(stem) for stem, _ in joined)
        return ids

    def _token_ids(self, token: str) -> bytes:
        word = self._language.read(token)
        if not word.stem or (word.is_function_word and not self._has_extras):
            return b""
        if word.is_function_word:
            ids = as_bytes([self._lexicon[word.term, FUNCTION_WORD]])
        else:
            ids = as_bytes([self._lexicon.word_id(word)])
        has_others = word.capitals or word.parts or word.variants
        return ids + self._unplaced(word.other_terms) if has_others else ids

    def _unplaced(self, terms: Iterable[str]) -> bytes:
        return as_bytes([self._lexicon[term, UNPLACED] for term in terms])


def _with_preambles(
    ids: np.ndarray, offsets: np.ndarray, preambles: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.fromiter(map(len, preambles), np.int64, len(preambles))
    inserted = np.fromiter(chain.from_iterable(preambles), TERM_ID)
    return np.insert(ids, offsets[:-1].repeat(lengths), inserted), offsets + offsets_of(lengths)
