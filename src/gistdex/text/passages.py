"""Cutting a long text into passages of a few hundred words."""

import re
from itertools import pairwise

# Sizes are in UTF-8 bytes, which follow the amount said better than characters do across scripts.
_LONGEST_WHOLE = 4_000
_PASSAGE = 2_000
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\f\s*", r"\n\s*\n\s*", r"[.!?]\s+|[。！？]", r"\s+", r"\W")
]


def passage_spans(text: str) -> list[tuple[int, int]]:
    """Spans that cover the text, cut at pages, paragraphs or sentences where there are any."""
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    if size <= _LONGEST_WHOLE:
        return [(0, len(text))]
    length = _PASSAGE * len(text) // size
    cuts = [0]
    while len(text) - cuts[-1] > length * 3 // 2:
        cuts.append(_best_break(text, cuts[-1] + length, slack=length * 2 // 5))
    return list(pairwise([*cuts, len(text)]))


def _best_break(text: str, near: int, slack: int) -> int:
    for pattern in _BREAKS:
        ends = [match.end() for match in pattern.finditer(text, near - slack, near + slack)]
        if ends:
            return min(ends, key=lambda end: abs(end - near))
    return near
