"""Cutting a text into passages: at its sections, and within those at a few hundred words."""

import re
from collections.abc import Sequence
from itertools import pairwise

from gistdex.document import Section

# Sizes are in UTF-8 bytes, which follow the amount said better than characters do across scripts.
_LONGEST_WHOLE = 4_000
_PASSAGE = 2_000
_WITHIN_LINES = [r"[.!?]\s+|[。！？]", r"\s+", r"\W"]
_BREAKS = [re.compile(pattern) for pattern in (r"\f\s*", r"\n\s*\n\s*", *_WITHIN_LINES)]
# A passage that is cited by its line starts at the start of one, with its indentation.
_LINE_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", *_WITHIN_LINES)]


def passage_spans(text: str, sections: Sequence[Section] = ()) -> list[tuple[int, int]]:
    """Spans that cover the text. None crosses from one section into the next.

    A long section is cut at pages, paragraphs or sentences where there are any.
    """
    if not sections:
        starts = _starts(text, _BREAKS)
        return list(pairwise([*starts, len(text)])) if starts[1:] else [(0, len(text))]
    breaks = _LINE_BREAKS if sections[0].line else _BREAKS
    bounds = pairwise([*(section.start for section in sections), len(text)])
    starts = [start + cut for start, end in bounds for cut in _starts(text[start:end], breaks)]
    return list(pairwise([*starts, len(text)]))


def _starts(text: str, breaks: list[re.Pattern[str]]) -> list[int]:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    starts = [0]
    if size > _LONGEST_WHOLE:
        length = _PASSAGE * len(text) // size
        while len(text) - starts[-1] > length * 3 // 2:
            starts.append(_best_break(text, breaks, starts[-1] + length, slack=length * 2 // 5))
    return starts


def _best_break(text: str, breaks: list[re.Pattern[str]], near: int, slack: int) -> int:
    for pattern in breaks:
        ends = [match.end() for match in pattern.finditer(text, near - slack, near + slack)]
        if ends:
            return min(ends, key=lambda end: abs(end - near))
    return near
