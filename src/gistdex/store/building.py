"""From documents to the contents of a segment's two files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np
import orjson

from gistdex._util.arrays import chunks
from gistdex._util.progress import Progress
from gistdex.document import Document
from gistdex.engine import Builder, Deletions, Reader, Segment, pack
from gistdex.store.embeddings import Embeddings, embed
from gistdex.store.model import TrainedModel
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus, DocumentCorpus
from gistdex.text.definitions import definition_terms, definitions
from gistdex.text.fields import ID, TITLE
from gistdex.text.outline import defined
from gistdex.text.passages import passage_spans
from gistdex.text.structure import file_terms, passage_terms
from gistdex.text.terms import field_term
from gistdex.text.tokens import regularised
from gistdex.text.values import value_terms
from gistdex.text.words import Language

Fetch = Callable[[Sequence[int]], Sequence[Document | None]]
"""The documents at some rows. None stands for one that has been deleted."""

_REMEMBERED, _LONGEST_REMEMBERED = 20_000, 200
_LONGEST_HEADING, _MOST_HEADING_WORDS = 300, 60
_PLAIN_NUMBER = re.compile(r"[0-9]+(\.[0-9]{4,})?")
_READ_TOGETHER, _ENCODED_TOGETHER, _THREADS = 500, 8_000, 2


class SegmentBuilder:
    """Decides what the engine's `Builder` is told of each document."""

    def __init__(self, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self.builder = Builder([language.stored_terms for language in analyzer.languages])
        self._searches_id = bool(analyzer.fields.weight(ID))
        self._searches_title = bool(analyzer.fields.weight(TITLE))
        self._shared: dict[tuple[Language, bytes], tuple[list[str], list[str]]] = {}
        self._of_field = lru_cache(_REMEMBERED)(_field_terms)
        self._of_heading = lru_cache(_REMEMBERED)(_heading_terms)
        self._of_definition = lru_cache(_REMEMBERED)(definition_terms)

    def add(self, rows: Iterable[int], documents: Iterable[Document]) -> None:
        analyzer = self._analyzer
        for row, document in zip(rows, documents, strict=True):
            language, text = analyzer.language_of_document(document), document.text
            terms = file_terms(document, language)
            definitions_at = {one.start: one for one in defined(document)} if terms else None
            passages = []
            for start, end in passage_spans(text, document.sections):
                headings = self._headings(language, document, start) if document.sections else []
                if definitions_at:
                    headings += passage_terms(text[start:end], definitions_at.get(start), language)
                passages.append((headings, regularised(text[start:end]), end))
            of_values, of_words = self._of_fields(language, document)
            terms += of_values
            for prose in document.title, text:
                for short, long in definitions(prose) if "(" in prose else ():
                    terms += self._of_definition(short, long, analyzer)
            terms += _field_terms(language, ID, document.id) if self._searches_id else ()
            terms += of_words
            number, title = analyzer.languages.index(language), regularised(document.title)
            self.builder.add(row, document.id, number, terms, title, passages)

    def _of_fields(self, language: Language, document: Document) -> tuple[list[str], list[str]]:
        """The terms of the fields' values, and of their words. Many documents share them all."""
        fields, title = self._analyzer.fields, self._searches_title and document.title
        described = orjson.dumps((document.fields, document.labels, document.derived, title))
        if not (terms := self._shared.get((language, described))):
            terms = value_terms(document.labels, document.fields), []
            for path, value in fields.values(document)[self._searches_id :]:
                of_field = self._of_field if len(value) < _LONGEST_REMEMBERED else _field_terms
                terms[1].extend(of_field(language, path, value))
            if len(self._shared) == _REMEMBERED:
                self._shared.clear()
            if len(described) < _LONGEST_REMEMBERED:
                self._shared[language, described] = terms
        return terms

    def _headings(self, language: Language, document: Document, start: int) -> list[str]:
        headings = document.section_at(start).heading
        terms = chain.from_iterable(
            self._of_heading(language, h[:_LONGEST_HEADING]) for h in headings
        )
        return list(terms)[:_MOST_HEADING_WORDS]


def _field_terms(language: Language, path: str, value: str) -> list[str]:
    """The words, their variants, and then a gap."""
    if _PLAIN_NUMBER.fullmatch(value):  # Most ids are, and each is met only once.
        return [field_term(value, path), ""]
    words, variants = language.field_stems(regularised(value))
    return [*(field_term(stem, path) for stem in words + variants), ""]


def _heading_terms(language: Language, heading: str) -> list[str]:
    words = language.sequence(regularised(heading))
    return [word.token for word in words if not word.is_function_word]


def read_corpus(
    engine: Reader,
    rows: Sequence[int],
    fetch: Fetch,
    embeddings: Sequence[Embeddings] = (),
    *,
    in_context: bool = False,
) -> DocumentCorpus:
    """The documents' stems. With `in_context`, each passage starts with its title and headings."""
    terms, *arrays = engine.corpus(rows, in_context)
    tokens, offsets, firsts, title_lengths, ends = map(np.asarray, arrays)

    def texts() -> Iterator[str]:
        for document, own in zip(fetch(rows), np.split(ends, firsts[1:-1]), strict=False):
            for start, end in zip([0, *own], own, strict=False):
                yield _passage_text(document, start, end, in_context) if document else ""

    passages = Corpus(terms, tokens, offsets, texts=lambda: list(texts()), embeddings=embeddings)
    return DocumentCorpus(passages, firsts, title_lengths)


def _passage_text(document: Document, start: int, end: int, in_context: bool) -> str:
    context = [] if start else [document.title]
    if start and in_context:
        headings = document.section_at(start).heading if document.sections else ()
        context = [line[:_LONGEST_HEADING] for line in dict.fromkeys([document.title, *headings])]
    return "\n".join([*context, document.text[start:end]]).strip()


def passage_texts(segments: Iterable[Deletions], fetch: Fetch) -> Iterator[str]:
    """The texts that a pretrained model reads, for the documents that are left."""
    engine = Reader([[(left, None) for left in segments]], None)
    for rows in chunks(np.asarray(engine.rows(engine.everything)), _READ_TOGETHER):
        texts = read_corpus(engine, rows.tolist(), fetch, in_context=True).passages.texts
        yield from filter(None, texts() if texts else ())


def encoded(
    segment: Segment,
    learned: TrainedModel,
    fetch: Fetch,
    embeddings: Sequence[Embeddings],
    progress: Progress,
) -> tuple[bytes, bytes]:
    """The codes and the fine vectors of all the segment's passages."""
    engine = Reader([[(Deletions(segment), None)]], None)
    blocks = list(chunks(np.asarray(engine.rows(engine.everything)), _ENCODED_TOGETHER))
    if embedder := learned.encoder.embedder:
        texts = partial(passage_texts, [Deletions(segment)], fetch)
        embed(embedder, [(cache, texts) for cache in embeddings], progress)

    def encode(rows: np.ndarray) -> tuple[bytes, bytes]:
        found = read_corpus(engine, rows.tolist(), fetch, embeddings, in_context=True)
        return learned.encode(found.passages)

    parts = []
    with ExitStack() as stack:
        results: Iterator[tuple[bytes, bytes]] = map(encode, blocks)
        if len(blocks) > 1:
            from threadpoolctl import threadpool_limits

            stack.enter_context(threadpool_limits(1))
            pool = ThreadPoolExecutor(_THREADS)
            stack.callback(pool.shutdown, cancel_futures=True)  # So that Ctrl-C soon takes effect.
            results = pool.map(encode, blocks)
        for part in results:
            parts.append(part)
            progress("Encoding", sum(map(len, blocks[: len(parts)])), segment.documents)
    return b"".join(codes for codes, _ in parts), b"".join(fine for _, fine in parts)


def vector_pieces(segment: Segment, learned: TrainedModel, codes: bytes, fine: bytes) -> list[Any]:
    facts = {"segment": segment.file.facts["identity"]}
    return pack(facts, learned.vector_sections(codes, fine, segment.passages))
