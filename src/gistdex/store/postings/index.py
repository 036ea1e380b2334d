"""The keyword index: segments on disk, and the rows after them inverted on the spot.

Within a generation, rows are only appended and term ids never change. So a segment stays true, and
documents that were removed since are masked when it is read.
"""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from zstandard import ZstdError

from gistdex.codes.top_k import best_with_ties
from gistdex.deadline import checkpoint, paused
from gistdex.errors import StorageError
from gistdex.store.postings import files
from gistdex.store.postings.inversion import FEWEST_POSTINGS, inverted
from gistdex.store.postings.segment import NO_DOCUMENT, Segment
from gistdex.store.postings.top_bm25 import top_bm25
from gistdex.store.snapshot import Snapshot


@dataclass(frozen=True)
class KeywordIndex:
    """It holds no connection, so it gives a snapshot's answers even after that has closed.

    A *mask* has a boolean for each row, and one for the row 0, which no document has.
    """

    folder: Path
    segments: Sequence[Segment]
    """They cover the rows from 1 on, without a gap."""
    live: np.ndarray
    """The mask of the documents that have not been removed."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return snapshot.carry("keyword index", partial(cls._updated, snapshot))

    @classmethod
    def _updated(cls, snapshot: Snapshot, earlier: Self | None, commit: int) -> Self:
        segments = saved_segments(snapshot, earlier.segments if earlier else ())
        with paused():  # An index without segments would otherwise never get them.
            segments += inverted(snapshot, segments[-1].end_row if segments else 1)
        live = np.concatenate([[False], *(one.lengths != NO_DOCUMENT for one in segments)])
        if earlier:
            live[: len(earlier.live)] = earlier.live
        live[snapshot.rows.removed(after=commit)] = False
        return cls(snapshot.folder, segments, live)

    def top(
        self,
        ids: np.ndarray,
        shares: np.ndarray,
        weights: np.ndarray,
        saturation: tuple[float, float],
        allowed: np.ndarray,
        depth: int,
    ) -> np.ndarray:
        """The `depth` best of the `allowed` rows by BM25, and all that tie with the last.

        The terms' float32 `weights` include idf. tf is divided by tf + a + b x length, where
        `saturation` is (a, b).
        """
        query = ids, shares, weights, np.array(saturation, np.float32)
        rows, scores, floor = [np.empty(0, np.int64)], [np.empty(0, np.int32)], 1
        for first_row, lengths, _, words, _ in self.segments if len(ids) else ():
            checkpoint()
            own_rows, own_scores = top_bm25(
                first_row, lengths, *words[:3], *query, allowed, depth, floor
            )
            if len(own_rows):
                rows.append(own_rows)
                scores.append(own_scores)
            if len(own_rows) >= depth:
                floor = min(own_scores.tolist())
        if len(rows) <= 2:
            return rows[-1]
        return np.concatenate(rows)[best_with_ties(np.concatenate(scores), depth)]

    def mask(self, documents_in: Callable[[Segment], np.ndarray]) -> np.ndarray:
        """Of the live documents that the function finds in each segment."""
        mask = np.zeros(len(self.live), bool)
        with self._reading():
            for segment in self.segments:
                checkpoint()
                mask[segment.first_row : segment.end_row][documents_in(segment)] = True
        return np.logical_and(mask, self.live, out=mask)

    def with_any(self, ids: Sequence[int], in_title: bool = False) -> np.ndarray:
        return self.mask(lambda segment: segment.with_any(ids, in_title))

    def with_field_terms(self, terms: Iterable[str]) -> np.ndarray:
        ordered = sorted(terms)
        return self.mask(lambda segment: segment.fields.with_any(ordered))

    def field_terms(
        self, prefix: str, among: np.ndarray | None = None, *, descending: bool = False
    ) -> Iterator[tuple[str, int]]:
        """Those that start so, in order, with their counts. A term comes once for each segment.

        Without the mask `among`, removed documents may count.
        """
        with self._reading():
            each = [
                one.fields.counted(
                    prefix, None if among is None else among[one.first_row :], descending
                )
                for one in self.segments
            ]
            yield from heapq.merge(*each, reverse=descending)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Only `check` reads a whole file to compare its checksum."""
        try:
            yield
        except (ZstdError, IndexError, ValueError, MemoryError) as error:
            raise StorageError(
                f"{self.folder} is damaged ({error}): run gistdex check --repair"
            ) from error


def saved_segments(snapshot: Snapshot, known: Sequence[Segment] = ()) -> list[Segment]:
    """A chain from row 1 on, of the longest at each step. Those `known` are not opened again."""
    held = {one.first_row: one for one in known if one.size >= FEWEST_POSTINGS}
    longest_first = sorted(files.segment_files(snapshot), key=lambda file: -file.end_row)
    chain, row = list[Segment](), 1
    while True:
        segment = held.get(row)
        reached = segment.end_row if segment else row
        longer = (f for f in longest_first if f.first_row == row and f.end_row > reached)
        segment = next(filter(None, (f.load() for f in longer if f.is_true_of(snapshot))), segment)
        if not segment:
            return chain
        chain.append(segment)
        row = segment.end_row
