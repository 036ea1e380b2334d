"""From documents to their stored term ids. `Analyzer.document_terms` is the slow twin."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from gistdex.arrays import offsets_of
from gistdex.document import Document
from gistdex.store.sqlite import term_ids
from gistdex.store.sqlite.lexicon_writer import LexiconWriter
from gistdex.store.sqlite.term_ids import FIELD_WORD, FUNCTION_WORD, GAP, HEADING, UNPLACED
from gistdex.store.sqlite.token_store import Analysis
from gistdex.text.analyzer import Analyzer
from gistdex.text.memo import Memo
from gistdex.text.numbering import TERM_ID, Numberer, as_bytes
from gistdex.text.passages import passage_spans
from gistdex.text.terms import field_term, variant_term
from gistdex.text.tokens import regularised, token_texts
from gistdex.text.words import Language

_REMEMBERED_TOKENS, _REMEMBERED_CHUNKS = 1_000_000, 100_000
_CHARACTERS_RANKED = 500_000
_LONGEST_HEADING, _MOST_HEADING_WORDS = 300, 60

Spans = list[tuple[int, int]]


class DocumentAnalyzer:
    """Of one write."""

    def __init__(self, analyzer: Analyzer, lexicon: LexiconWriter) -> None:
        self._analyzer, self._lexicon = analyzer, lexicon
        self._by_language: dict[Language, _LanguageIds] = {}

    def analyse(self, documents: Sequence[Document]) -> list[Analysis]:
        places: dict[Language, list[int]] = {}
        for place, language in enumerate(map(self._analyzer.language_of_document, documents)):
            places.setdefault(language, []).append(place)
        found: dict[int, Analysis] = {}
        for language, own in places.items():
            analysed = self._analyse(language, [documents[place] for place in own])
            found.update(zip(own, analysed, strict=True))
        self._lexicon.store_roles()
        return [found[place] for place in range(len(documents))]

    def close(self) -> None:
        """Frees the tables now. They refer to each other, so it would take a full collection."""
        for ids in self._by_language.values():
            vars(ids).clear()
        self._by_language.clear()

    def _analyse(self, language: Language, documents: Sequence[Document]) -> Iterator[Analysis]:
        """Each title and each passage is a text, with a preamble: the fields, or the headings."""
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
        stored, offsets = _with_preambles(*numbered, preambles)

        firsts = offsets_of([1 + len(own) for own in spans])
        runs = _runs(stored, offsets[firsts], language.version)
        title_lengths = np.diff(offsets)[firsts[:-1]].tolist()
        for first, own, title_length, run in zip(firsts, spans, title_lengths, runs, strict=False):
            table = None
            if len(own) > 1:
                ends = offsets[first + 2 : first + 2 + len(own)] - offsets[first]
                table = np.column_stack([ends, np.array(own)[:, 1]]).astype(TERM_ID).tobytes()
            yield Analysis(title_length, run, table)


class _LanguageIds:
    """The ids of pieces of text in one language. Each distinct piece is analysed once."""

    def __init__(self, language: Language, lexicon: LexiconWriter) -> None:
        self._language, self._lexicon = language, lexicon
        self._has_extras = language.version > 1
        self._of_token = Memo(self._token_ids, _REMEMBERED_TOKENS).__getitem__
        self._field_stems = Memo(language.field_stems, _REMEMBERED_CHUNKS).__getitem__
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
        ids, term_id, last_path = [], self._lexicon.term_id, None
        for path, value in values:
            if path == last_path:
                ids.append(GAP)
            chunks = list(map(self._field_stems, regularised(value).split(" ")))
            for stems in chain(*zip(*chunks, strict=True)):  # The words, and then the variants.
                ids += [term_id(field_term(stem, path), FIELD_WORD) for stem in stems]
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
            ids = as_bytes([self._lexicon.term_id(word.term, FUNCTION_WORD)])
        else:
            ids = as_bytes([self._lexicon.word_id(word)])
        has_others = word.capitals or word.parts or word.variants
        return ids + self._unplaced(word.other_terms) if has_others else ids

    def _unplaced(self, terms: Iterable[str]) -> bytes:
        return as_bytes([self._lexicon.term_id(term, UNPLACED) for term in terms])


def _with_preambles(
    ids: np.ndarray, offsets: np.ndarray, preambles: Sequence[Sequence[int]]
) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.fromiter(map(len, preambles), np.int64, len(preambles))
    inserted = np.fromiter(chain.from_iterable(preambles), TERM_ID)
    return np.insert(ids, offsets[:-1].repeat(lengths), inserted), offsets + offsets_of(lengths)


def _runs(ids: np.ndarray, offsets: np.ndarray, analysis_version: int) -> list[bytes]:
    if analysis_version > 1:
        return term_ids.packed(ids, offsets)
    return [run.tobytes() for run in np.split(ids, offsets[1:-1])]
