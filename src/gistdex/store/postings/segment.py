"""The keyword index of a range of rows. Its documents are numbered from the first of those."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from gistdex.deadline import checkpoint
from gistdex.store.postings.field_values import FieldValues
from gistdex.store.postings.frames import Frames
from gistdex.store.postings.lists import PostingLists
from gistdex.store.postings.positions import Positioned

NO_DOCUMENT = np.iinfo(np.uint16).max
_POSITION = 0xFFFFFFFF
_FRAMES = np.uint8, np.int64

ARRAY_TYPES = [
    *(np.uint16, *_FRAMES),
    *(np.int32, np.uint32, np.uint16, *_FRAMES, *_FRAMES),
    *(*_FRAMES, np.uint32, *_FRAMES),
]
"""Of `Segment.arrays`."""


class Part(NamedTuple):
    """Some documents, as a segment is made from them."""

    rows: np.ndarray
    words: Positioned
    field_terms: list[set[str]]


class Segment(NamedTuple):
    """The arrays are read-only."""

    first_row: int
    lengths: np.ndarray
    """Of each row's document, or `NO_DOCUMENT`. A longer one counts as just less than that."""
    title_ends: Frames
    words: PostingLists
    fields: FieldValues

    @classmethod
    def of(cls, parts: Sequence[Part], first_row: int, end_row: int, is_large: bool) -> Self:
        """`parts` are the range's documents, in order."""
        counts, lengths, title_ends = by_row = np.zeros((3, end_row - first_row), np.int64)
        lengths[:] = -1
        for part in parts:
            by_row[:, part.rows - first_row] = part.words[2:]
        terms = np.concatenate([np.empty(0, np.int32), *(p.words.terms for p in parts)])
        positions = np.concatenate([np.empty(0, np.uint32), *(p.words.positions for p in parts)])
        documents = np.concatenate([counts[:0], *(part.rows - first_row for part in parts)])
        segment = cls(
            first_row,
            np.where(lengths < 0, NO_DOCUMENT, lengths.clip(0, NO_DOCUMENT - 1)).astype(np.uint16),
            Frames.of_numbers(title_ends),
            PostingLists.of(terms, positions, counts, is_large),
            FieldValues.of(documents, [*chain.from_iterable(p.field_terms for p in parts)]),
        )
        for array in segment.arrays:
            array.flags.writeable = False
        return segment

    @classmethod
    def from_arrays(cls, first_row: int, arrays: Sequence[np.ndarray]) -> Self:
        take = iter(arrays).__next__

        def frames() -> Frames:
            return Frames(take(), take())

        return cls(
            first_row,
            take(),
            frames(),
            PostingLists(take(), take(), take(), frames(), frames()),
            FieldValues(frames(), take(), frames()),
        )

    @property
    def arrays(self) -> list[np.ndarray]:
        words, fields = self.words, self.fields
        of_words = *words[:3], *words.occurrence_offsets, *words.positions
        of_fields = *fields.terms, fields.offsets, *fields.documents
        return [self.lengths, *self.title_ends, *of_words, *of_fields]

    @property
    def end_row(self) -> int:
        return self.first_row + len(self.lengths)

    @property
    def size(self) -> int:
        """Its number of postings."""
        return len(self.words.postings) + int(self.fields.offsets[-1])

    def with_any(self, ids: Sequence[int], in_title: bool) -> np.ndarray:
        """The documents that have one of the terms. They may be listed several times."""
        places, wanted = self.words.places(ids), np.ones(len(self.lengths), bool)
        if not in_title:
            return self.words.documents(places, wanted)
        found = [self._occurrences(place, wanted) for place in places.tolist()]
        return self._in_titles(np.concatenate([places[:0], *found])) >> 32

    def with_phrase(self, ids: Sequence[int], in_title: bool) -> np.ndarray:
        places = self.words.places(ids)
        if len(places) < len(ids) or not (wanted := self._candidates(places)).any():
            return places[:0]
        starts = None
        for step, place in sorted(enumerate(places.tolist()), key=lambda pair: self._size(pair[1])):
            own = self._occurrences(place, wanted) - step
            starts = own if starts is None else np.intersect1d(starts, own, assume_unique=True)
            if not len(starts):
                break
            wanted[:] = False  # The commoner terms are read only where the rarer ones fit.
            wanted[(starts + step) >> 32] = True
        assert starts is not None
        return (self._in_titles(starts) if in_title else starts) >> 32

    def with_near(self, ids: Sequence[int], slack: int, in_title: bool) -> np.ndarray:
        """`Near.holds`, for all documents at once."""
        places = self.words.places(ids)
        if len(places) < len(ids) or not (wanted := self._candidates(places)).any():
            return places[:0]
        each = [self._occurrences(place, wanted) for place in places.tolist()]
        if not all(map(len, each)):
            return places[:0]
        ends = np.concatenate(each)
        for own in each:  # A window ends at an occurrence, and reaches back to every other term.
            latest = own.searchsorted(ends, "right") - 1
            ends = ends[(latest >= 0) & (ends - own[latest] < len(ids) + slack)]
        return (self._in_titles(ends) if in_title else ends) >> 32

    def _candidates(self, places: np.ndarray) -> np.ndarray:
        """A mask of the documents that may have all the terms."""
        wanted = np.ones(len(self.lengths), bool)
        for place in sorted(set(places.tolist()), key=self._size):
            if 2 * self._size(place) > len(wanted):  # So common a term rules out few.
                break
            documents = self.words.documents(np.array([place]), wanted)
            wanted[:] = False
            wanted[documents] = True
            if not len(documents):
                break
        return wanted

    def _occurrences(self, place: int, wanted: np.ndarray) -> np.ndarray:
        checkpoint()
        return self.words.occurrences(place, wanted)

    def _in_titles(self, occurrences: np.ndarray) -> np.ndarray:
        ordered = np.sort(occurrences)
        return ordered[ordered & _POSITION < self.title_ends.numbers(ordered >> 32)]

    def _size(self, place: int) -> int:
        return int(self.words.offsets[place + 1]) - int(self.words.offsets[place])
