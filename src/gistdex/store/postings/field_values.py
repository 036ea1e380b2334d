"""For each label and field value in a segment, the documents that have it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache, partial
from itertools import chain
from typing import Self

import numpy as np

from gistdex.arrays import chunks, offsets_of, ranges
from gistdex.store.postings.frames import Frames

_TERMS_IN_A_FRAME, _FRAMES_REMEMBERED = 128, 64
_LAST = "~"
"""Sorts after every character of a term."""


class FieldValues:
    """The terms are those of `field_terms`, sorted, so a range of values is a range of places."""

    def __init__(self, terms: Frames, offsets: np.ndarray, documents: Frames) -> None:
        """The term at place `p` has the `documents` from ``offsets[p]`` to ``offsets[p + 1]``."""
        self.terms, self.offsets, self.documents = terms, offsets, documents
        self._frame = lru_cache(_FRAMES_REMEMBERED)(partial(_terms_in, terms))

    @classmethod
    def of(cls, documents: np.ndarray, terms_of_each: Sequence[Set[str]]) -> Self:
        terms = sorted(set().union(*terms_of_each))
        place_of = dict(zip(terms, range(len(terms)), strict=True)).__getitem__
        places = np.fromiter(map(place_of, chain.from_iterable(terms_of_each)), np.int64)
        owners = documents.repeat(list(map(len, terms_of_each))).astype(np.uint32)
        starts = range(0, len(terms), _TERMS_IN_A_FRAME)
        frames = Frames.of(" ".join(terms[n : n + _TERMS_IN_A_FRAME]).encode() for n in starts)
        offsets = offsets_of(np.bincount(places)).astype(np.uint32)
        return cls(frames, offsets, Frames.of_numbers(owners[places.argsort(kind="stable")]))

    def between(self, low: str, high: str) -> np.ndarray:
        """The documents that have a term from `low` up to `high`, once for each."""
        return self.documents.between(*self.offsets[[self._place(low), self._place(high)]].tolist())

    def with_any(self, terms: Iterable[str]) -> np.ndarray:
        """The terms are sorted."""
        places = np.array([p for t in terms if self._term(p := self._place(t)) == t], np.int64)
        starts, ends = self.offsets[places].astype(int), self.offsets[places + 1].astype(int)
        return self.documents.numbers(ranges(starts, ends - starts))

    def counted(
        self, prefix: str, wanted: np.ndarray | None, descending: bool
    ) -> Iterator[tuple[str, int]]:
        """The terms that start so, in order, with their numbers of `wanted` documents if any."""
        first = self._place(prefix)
        bounds = self.offsets[first : self._place(prefix + _LAST) + 1].astype(int)
        if wanted is not None:
            documents = self.documents.between(bounds[0], bounds[-1])
            bounds = offsets_of(wanted.take(documents))[bounds - bounds[0]]
        found = (counts := np.diff(bounds)).nonzero()[0][:: -1 if descending else 1]
        for some in chunks(found, _TERMS_IN_A_FRAME):
            yield from zip(
                map(self._term, (first + some).tolist()), counts[some].tolist(), strict=True
            )

    def _term(self, place: int) -> str:
        frame, within = divmod(place, _TERMS_IN_A_FRAME)
        return self._frame(frame)[within] if place < len(self.offsets) - 1 else _LAST

    def _place(self, term: str) -> int:
        """Of the first term that does not sort before this one."""
        frames = range(len(self.terms.offsets) - 1)
        frame = bisect_left(frames, term, key=lambda number: self._frame(number)[-1])
        if frame == len(frames):
            return len(self.offsets) - 1
        return frame * _TERMS_IN_A_FRAME + bisect_left(self._frame(frame), term)


def _terms_in(frames: Frames, number: int) -> list[str]:
    return frames.content(number).decode().split(" ")
