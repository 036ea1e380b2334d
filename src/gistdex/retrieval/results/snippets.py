"""The stretch of a passage that best shows why it matched."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from gistdex.text.analyzer import Analyzer

_WORDS, _LEAD = 36, 6
_MOST_CHARACTERS = 400
_ELLIPSIS = "…"

Span = tuple[int, int]


class Snippet(NamedTuple):
    text: str
    highlights: list[Span]


def snippet_of(text: str, weights: Mapping[str, float], analyzer: Analyzer) -> Snippet:
    """`weights` says how much it is worth to show each term. White space is collapsed."""
    chunks = text.split()
    marked = analyzer.chunks_holding(weights, chunks)
    first = _best_start(marked, weights, len(chunks))
    last = first + _WORDS

    shown = chunks[first:last]
    highlights: list[Span] = []
    letters_before = [0, *accumulate(map(len, shown))]
    for i in {i - first: None for i, _ in marked if first <= i < last}:
        chunk, at = shown[i], letters_before[i] + i
        if chunk.isascii() and (word := chunk.rstrip(".,;:")).isalnum():
            highlights.append((at, at + len(word)))
            continue
        for term, _, start, end in _tokens(analyzer, chunk):
            if term in weights:
                _mark(highlights, at + start, at + end)
    return _trimmed(" ".join(shown), highlights, first > 0, last < len(chunks))


_tokens = lru_cache(10_000)(Analyzer.tokens)


def _best_start(marked: list[tuple[int, str]], weights: Mapping[str, float], length: int) -> int:
    """The earliest window that shows the greatest weight of distinct terms."""
    if length <= _WORDS:
        return 0
    best, best_worth, term_weights = 0, 0.0, 0.0
    latest: dict[str, int] = {}  # The terms in the window, in the order in which they will leave.
    for i, term in marked:
        before = latest.pop(term, None)
        latest[term] = i
        if before is not None and before > i - _WORDS + _LEAD:
            continue
        term_weights += weights[term] if before is None else 0
        while (earliest := latest[oldest := next(iter(latest))]) <= i - _WORDS + _LEAD:
            term_weights -= weights[oldest]
            del latest[oldest]
        if term_weights > best_worth + 1e-9:
            best, best_worth = 0 if i < _WORDS else earliest - _LEAD, term_weights
    return max(0, min(best, length - _WORDS))


def _mark(highlights: list[Span], start: int, end: int) -> None:
    """N-grams and the parts of an identifier overlap, and become one mark."""
    while highlights and start <= highlights[-1][1]:
        earlier_start, earlier_end = highlights.pop()
        start, end = min(start, earlier_start), max(end, earlier_end)
    highlights.append((start, end))


def _trimmed(text: str, highlights: list[Span], cut_before: bool, cut_after: bool) -> Snippet:
    """Text without spaces is one long chunk, and is cut by characters around its longest mark."""
    start, end = 0, len(text)
    if end > _MOST_CHARACTERS:
        centre = max(highlights, key=lambda span: span[1] - span[0], default=(0, 0))[0]
        start = max(0, min(centre - _MOST_CHARACTERS // 3, end - _MOST_CHARACTERS))
        end = start + _MOST_CHARACTERS
    before = f"{_ELLIPSIS} " if cut_before or start else ""
    after = f" {_ELLIPSIS}" if cut_after or end < len(text) else ""
    shift = len(before) - start
    return Snippet(
        before + text[start:end] + after,
        [
            (max(a, start) + shift, min(b, end) + shift)
            for a, b in highlights
            if start < b and a < end
        ],
    )
