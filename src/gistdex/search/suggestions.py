"""Words and phrases of the collection that finish what someone is typing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gistdex.document import Document
from gistdex.engine import Marker
from gistdex.engine.conditions import OneOf, Phrase, all_of
from gistdex.query.lexicon import Lexicon
from gistdex.query.parsed import check_query
from gistdex.search.snippets import marker_of
from gistdex.text.analyzer import Analyzer
from gistdex.text.folding import fold_accents

_MOST_OCCURRENCES, _MOST_FOLLOWING = 50, 2
_DOCUMENTS_READ, _LONGEST_WORD, _FEWEST_TERMS = 60, 100, 10
_IN_CONTEXT = 1_000
"""How much more a use counts when it follows the word that was typed before."""
_WORD_CHARACTERS = re.compile(r"[^\s\"“„(+:-]*")


class _Usage(NamedTuple):
    words: tuple[str, ...]
    """A term as it was spelled, and any words that came next, in lower case."""
    in_context: bool
    """Whether it came right after the word that was typed before."""


def suggestions(visible: Lexicon, text: str, k: int) -> list[str]:
    """Ways to finish the text's last word, perhaps with more words, likeliest first.

    After a space the last word is whole, and only longer phrases are offered.
    """
    check_query(text)
    text = text.encode(errors="replace").decode()
    reader, typed = visible.reader, text.rstrip()
    last = _WORD_CHARACTERS.findall(typed[: -_LONGEST_WORD - 1 : -1])[0][::-1]
    if not (k > 0 and last):
        return []
    start, before, is_whole = reader.analyzer.word(last), typed[: -len(last)], typed != text
    if is_whole:
        df = visible.frequencies(reader.analyzer.terms(start)[-1:])
    else:
        df = visible.terms_starting(start, max(k, _FEWEST_TERMS))
    if not df:
        return []
    found = {
        " ".join(words): None
        for words in _phrases(visible, df, before)
        if (words[0] == start and len(words) > 1)
        or (not is_whole and fold_accents(words[0]).startswith(fold_accents(start)))
    }
    return [before + phrase for phrase in list(found)[:k]]


def _phrases(visible: Lexicon, df: dict[str, int], before: str) -> Iterator[tuple[str, ...]]:
    """The ways in which documents use the terms, commonest first.

    The documents that also have the query's earlier words are read first.
    """
    reader, chunks = visible.reader, before.split()[-3:]
    after = reader.analyzer.word(chunks[-1]) if chunks else ""
    earlier = all_of(Phrase((term,)) for term in reader.analyzer.terms(" ".join(chunks))[-2:])
    marker = marker_of(df, reader.analyzer)
    for context in [earlier, None] if earlier else [None]:
        documents = visible.documents(all_of([OneOf(frozenset(df)), context]), _DOCUMENTS_READ)
        seen = Counter(u for one in documents for u in _usages(one, marker, reader.analyzer, after))
        counts = Counter[tuple[str, ...]]()
        for usage, count in seen.items():
            # Any words stand side by side once, so that makes no phrase.
            if len(usage.words) == 1 or count > 1:
                counts[usage.words] += count * (_IN_CONTEXT if usage.in_context else 1)
        yield from sorted(counts, key=lambda words: (-counts[words], words))
    # A sample can miss the rarer terms.
    yield from ((word,) for word in visible.spelled(df).values())


def _usages(document: Document, marker: Marker, analyzer: Analyzer, after: str) -> set[_Usage]:
    usages = set()
    for text in document.title, document.text:
        pieces = text.split()
        for place, term in marker.holding(text)[:_MOST_OCCURRENCES]:
            in_context = bool(after and place) and analyzer.word(pieces[place - 1]) == after
            for words in _phrases_at(pieces, place, term, analyzer):
                usages |= {_Usage(words, False), _Usage(words, in_context)}
    return usages


def _phrases_at(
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
