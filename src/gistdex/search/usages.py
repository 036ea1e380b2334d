"""How documents write a term. The index holds stems, and users are shown words and phrases."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from gistdex.arrays import chunks
from gistdex.deadline import checkpoint
from gistdex.document import Document
from gistdex.store.snapshot import Snapshot
from gistdex.text.analyzer import Analyzer

_CHARACTERS_PER_DOCUMENT = 4_000
"""What a sample may read on average. Of longer documents, fewer are read."""
_FETCHED_TOGETHER, _MOST_OCCURRENCES, _MOST_FOLLOWING = 10, 50, 2


class Usage(NamedTuple):
    term: str
    words: tuple[str, ...]
    """In lower case: the term as it was spelled, and any words that came next."""
    in_context: bool
    """Whether it came right after the word that was asked about."""


class Count(NamedTuple):
    seen: int
    """How many documents of a sample have a usage."""
    estimate: float
    """How many of all the documents do."""


def sample_documents(
    snapshot: Snapshot, rows: np.ndarray, size: int
) -> tuple[list[Document], float]:
    """Some of these documents, and how many of them each stands for."""
    spread = rows[:: -(-len(rows) // size) or 1]
    documents: list[Document] = []
    for part in chunks(spread, _FETCHED_TOGETHER):
        checkpoint()
        documents += snapshot.rows.documents(part)
        if sum(len(document.text) for document in documents) > size * _CHARACTERS_PER_DOCUMENT:
            break
    return documents, len(rows) / max(len(documents), 1)


def usages_in(
    document: Document, terms: Collection[str], analyzer: Analyzer, after: str
) -> set[Usage]:
    usages = set()
    for pieces in document.title.split(), document.text.split():
        for place, term in analyzer.chunks_holding(terms, pieces)[:_MOST_OCCURRENCES]:
            in_context = bool(after and place) and analyzer.word(pieces[place - 1]) == after
            for words in _phrases(pieces, place, term, analyzer):
                usages |= {Usage(term, words, False), Usage(term, words, in_context)}
    return usages


def _phrases(
    pieces: Sequence[str], place: int, term: str, analyzer: Analyzer
) -> Iterator[tuple[str, ...]]:
    """The word alone, and then with its followers. A phrase stops at punctuation."""
    piece = pieces[place]
    words = tuple(
        islice((word for word in analyzer.words(piece) if analyzer.term(word) == term), 1)
    )
    if not words:
        return
    yield words
    if not analyzer.word(piece).endswith(words[0]):
        return
    for piece in pieces[place + 1 : place + 1 + _MOST_FOLLOWING]:
        if not (bare := piece.rstrip(".,;:!?)")).isalpha():
            return
        words += (analyzer.word(bare),)
        if analyzer.term(words[-1]):  # No phrase ends in a function word.
            yield words
        if bare != piece:
            return
