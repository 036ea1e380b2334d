"""The stretch of a passage that best shows why it matched."""

import math
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from gistdex.engine import Marker
from gistdex.engine.plan import Span, Statistics
from gistdex.store.model import TrainedModel
from gistdex.text.analyzer import Analyzer

_WORDS = 36
_MOST_CHARACTERS, _MOST_LINES = 400, 8
_ELLIPSIS = "…"
_CHUNK = re.compile(r"\S+")


class Snippet(NamedTuple):
    text: str
    highlights: list[Span]


def marker_of(terms: Collection[str], analyzer: Analyzer) -> Marker:
    return Marker(dict.fromkeys(terms, 1.0), analyzer.marks, analyzer.starts_of(terms))


class Highlighter:
    """Shows why a text answers a query."""

    def __init__(
        self,
        terms: Collection[str],
        statistics: Statistics,
        analyzer: Analyzer,
        learned: TrainedModel | None = None,
    ) -> None:
        self._terms, self._statistics = terms, statistics
        self._analyzer, self._learned = analyzer, learned

    def __reduce__(self) -> tuple[Any, ...]:
        """A hit that is copied or sent elsewhere leaves the model behind."""
        return type(self), (self._terms, self._statistics, self._analyzer)

    def snippet(self, text: str) -> Snippet:
        """White space is collapsed."""
        stretch, highlights, first, chunks = self._marker.best_stretch(text, _WORDS)
        return _trimmed(stretch, highlights, first > 0, first + _WORDS < chunks)

    def excerpt(self, text: str) -> Snippet:
        """The same, but line breaks and indentation stay. The text must have a word."""
        first = self._marker.best_stretch(text, _WORDS)[2]
        marked = [chunk for chunk, _ in self._marker.holding(text)]
        shown, cut_before, cut_after = _lines(text, first, first + _WORDS, marked)
        return _trimmed(shown, self.places(shown), cut_before, cut_after)

    def best_words(self, text: str, count: int) -> str:
        """The stretch of so many words that a snippet would show."""
        return self._marker.best_stretch(text, count)[0]

    def places(self, text: str, terms: Collection[str] | None = None) -> list[Span]:
        """Every occurrence of the query's terms, or of these, in order and without overlaps."""
        return (self._marker if terms is None else marker_of(terms, self._analyzer)).spans(text)

    def related(self, text: str) -> dict[str, str]:
        """Terms with their spellings, closest first."""
        from gistdex.query.related_words import related_in

        if not self._learned:
            return {}
        found = related_in(text, list(self._terms), self._learned.encoder, self._analyzer)
        return {near.term: near.word for near in found}

    @cached_property
    def _marker(self) -> Marker:
        """The rarer a term, the more it is worth to show."""
        documents, counts = self._statistics.documents, self._statistics.terms
        weights = {term: math.log1p(documents / counts[term][0]) for term in self._terms}
        return Marker(weights, self._analyzer.marks, self._analyzer.starts_of(self._terms))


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
    if not (cut_before or cut_after or start or end < len(text)):
        return Snippet(text, highlights)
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
