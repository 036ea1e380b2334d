"""The stretch of a passage that best shows why it matched."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from gistdex.text.analyzer import Analyzer

_WORDS, _LEAD = 36, 6
_MOST_CHARACTERS, _MOST_LINES = 400, 8
_ELLIPSIS = "…"
_CHUNK = re.compile(r"\S+")

Span = tuple[int, int]


class Snippet(NamedTuple):
    text: str
    highlights: list[Span]


def snippet_of(
    text: str, weights: Mapping[str, float], analyzer: Analyzer, *, keep_lines: bool = False
) -> Snippet:
    """`weights` says how much it is worth to show each term.

    White space is collapsed. With `keep_lines`, line breaks and indentation stay.
    """
    chunks = text.split()
    marked = analyzer.chunks_holding(weights, chunks)
    first = _best_start(marked, weights, len(chunks), _WORDS)
    last = first + _WORDS
    if keep_lines and chunks:
        shown, cut_before, cut_after = _lines(text, first, last, [i for i, _ in marked])
        return _trimmed(shown, places_of(shown, weights, analyzer), cut_before, cut_after)

    highlights: list[Span] = []
    letters_before = [0, *accumulate(map(len, chunks[first:last]))]
    for i in {i: None for i, _ in marked if first <= i < last}:
        _mark(highlights, chunks[i], letters_before[i - first] + i - first, weights, analyzer)
    return _trimmed(" ".join(chunks[first:last]), highlights, first > 0, last < len(chunks))


def best_words(text: str, weights: Mapping[str, float], analyzer: Analyzer, count: int) -> str:
    """The stretch of so many words that a snippet would show."""
    chunks = text.split()
    first = _best_start(analyzer.chunks_holding(weights, chunks), weights, len(chunks), count)
    return " ".join(chunks[first : first + count])


def places_of(text: str, terms: Collection[str], analyzer: Analyzer) -> list[Span]:
    """Every occurrence of the terms, in order and without overlaps."""
    chunks, done = text.split(), 0
    highlights: list[Span] = []
    if marked := {i: None for i, _ in analyzer.chunks_holding(terms, chunks)}:
        for i, chunk in enumerate(chunks):
            done = text.index(chunk, done) + len(chunk)
            if i in marked:
                _mark(highlights, chunk, done - len(chunk), terms, analyzer)
    return highlights


_marks = lru_cache(10_000)(Analyzer.marks)


def _mark(
    highlights: list[Span], chunk: str, at: int, terms: Collection[str], analyzer: Analyzer
) -> None:
    """N-grams and the parts of an identifier overlap, and become one mark."""
    word = chunk.rstrip(".,;:")
    if word.isascii() and word.isalpha() and word[1:].islower():
        highlights.append((at, at + len(word)))
        return
    for term, _, start, end in _marks(analyzer, chunk):
        if term in terms:
            start, end = at + start, at + end
            while highlights and start <= highlights[-1][1]:
                earlier_start, earlier_end = highlights.pop()
                start, end = min(start, earlier_start), max(end, earlier_end)
            highlights.append((start, end))


def _best_start(
    marked: list[tuple[int, str]], weights: Mapping[str, float], length: int, size: int
) -> int:
    """The earliest window that shows the greatest weight of distinct terms."""
    if length <= size:
        return 0
    best, best_weight, weight = 0, 0.0, 0.0
    latest: dict[str, int] = {}  # The terms in the window, in the order in which they will leave.
    for i, term in marked:
        before = latest.pop(term, None)
        latest[term] = i
        if before is not None and before > i - size + _LEAD:
            continue
        weight += weights[term] if before is None else 0
        while (earliest := latest[oldest := next(iter(latest))]) <= i - size + _LEAD:
            weight -= weights[oldest]
            del latest[oldest]
        if weight > best_weight + 1e-9:
            best, best_weight = 0 if i < size else earliest - _LEAD, weight
    return max(0, min(best, length - size))


def _lines(text: str, first: int, last: int, marked: Sequence[int]) -> tuple[str, bool, bool]:
    """The lines of the chunks from `first` to `last`, and whether one is cut at either end.

    Blank lines go, and so does the indentation that all share. Of too many lines, those stay that
    have the most marks.
    """
    spans = [chunk.span() for chunk in _CHUNK.finditer(text)]
    start, end = spans[first][0], spans[min(last, len(spans)) - 1][1]
    line_start, line_end = text.rfind("\n", 0, start) + 1, f"{text}\n".index("\n", end)
    cut_before, cut_after = start - line_start > 80, line_end - end > 80
    start, end = start if cut_before else line_start, end if cut_after else line_end
    lines = [line.rstrip().expandtabs(4) for line in text[start:end].split("\n") if line.strip()]
    if len(lines) > _MOST_LINES:
        skipped = sum(span[0] < start for span in spans)
        bounds = list(accumulate((len(line.split()) for line in lines), initial=skipped))
        top = max(
            range(len(lines) - _MOST_LINES + 1),
            key=lambda n: sum(bounds[n] <= i < bounds[n + _MOST_LINES] for i in marked),
        )
        cut_before, cut_after = (
            cut_before and not top,
            cut_after and top + _MOST_LINES == len(lines),
        )
        lines = lines[top : top + _MOST_LINES]
    indent = min(len(line) - len(line.lstrip()) for line in lines)
    return "\n".join(line[indent:] for line in lines), cut_before, cut_after


def _trimmed(text: str, highlights: list[Span], cut_before: bool, cut_after: bool) -> Snippet:
    """Text without spaces is one long chunk, and is cut by characters around its longest mark."""
    start, end, most = 0, len(text), _MOST_CHARACTERS * (2 if "\n" in text else 1)
    if end > most:
        centre = max(highlights, key=lambda span: span[1] - span[0], default=(0, 0))[0]
        start = max(0, min(centre - most // 3, end - most))
        end = start + most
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
