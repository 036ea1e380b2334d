"""Sublinear search: codes grouped into lists around k-means centres, of which a query reads a few.

A centre is the mean of its codes' signs, so its product with a query's weights is the mean score
in its list. The lists with the best means are scanned as `FlatScan` scans everything.
"""

from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from gistdex.array_files import read_arrays, write_arrays
from gistdex.arrays import chunks, offsets_of
from gistdex.codes.flat import Allowed, FlatScan, as_words, nearest_codes, query_words
from gistdex.codes.scorer import signs
from gistdex.kernels import Kernel
from gistdex.progress import Progress, silent

FEWEST_CODES = 100_000
"""Below this, the codes fit the processor's cache, and reading them all is as quick."""

_LISTS_PER_ROOT, _READ_PER_ROOT = 0.6, 60
"""For n codes there are 0.6 sqrt(n) lists, and a query reads 60 sqrt(n) codes."""
_READ_PER_PLACE = 200
"""It also reads at least this many for each place on the shortlist."""
_SAMPLE_PER_LIST = 64
_ITERATIONS = 10
_BLOCK = 20_000


class IVFScan(FlatScan):
    """A `FlatScan` that reads only the most promising lists."""

    def __init__(
        self,
        codes: np.ndarray,
        centres: np.ndarray,
        offsets: np.ndarray,
        members: np.ndarray,
    ) -> None:
        """List `i` has the codes at ``members[offsets[i]:offsets[i + 1]]``."""
        super().__init__(codes)
        self._centres, self._offsets = centres, offsets
        self._members = members
        self._documents: np.ndarray | None = None

    @classmethod
    def build(cls, codes: np.ndarray, progress: Progress = silent) -> Self:
        from sklearn.cluster import KMeans

        count = max(1, round(_LISTS_PER_ROOT * len(codes) ** 0.5))
        size = min(len(codes), _SAMPLE_PER_LIST * count)
        sample = signs(codes[np.random.default_rng(0).choice(len(codes), size, replace=False)])
        means = KMeans(count, init="random", n_init=1, max_iter=_ITERATIONS, random_state=0)
        means.fit(sample)
        parts = []
        for block in chunks(codes, _BLOCK):
            parts.append(means.predict(signs(block)))
            progress("Grouping codes", sum(map(len, parts)), len(codes))
        lists = np.concatenate(parts)
        members = lists.argsort(kind="stable").astype(np.int32)
        offsets = offsets_of(np.bincount(lists, minlength=count))
        return cls(codes, means.cluster_centers_, offsets, members)

    @classmethod
    def load(cls, codes: np.ndarray, path: Path) -> Self | None:
        """The lists of the first of `codes`. None if the file has gone or is damaged."""
        try:
            centres, offsets, members = read_arrays(path, 3)
        except (OSError, ValueError):
            return None
        is_ordered = offsets[0] == 0 and (np.diff(offsets) >= 0).all()
        if not (is_ordered and offsets[-1] == len(members) <= len(codes)):
            return None
        if members.view(np.uint32).max() >= len(members):
            return None
        return cls(codes[: len(members)], centres, offsets, members)

    def save(self, path: Path) -> None:
        write_arrays(path, [self._centres, self._offsets, self._members])

    @cached_property
    def _grouped(self) -> np.ndarray:
        """A list's codes lie side by side here, which is many times quicker to read."""
        return as_words(self.codes.take(self._members, axis=0))

    def _shortlist(self, weights: np.ndarray, size: int, allowed: Allowed) -> np.ndarray:
        """A filter widens the search, until it has read as many allowed codes as it would have."""
        if self._documents is None:  # A code never changes its document.
            self._documents = allowed.documents[self._members]
        share = (allowed.size or max(int(np.count_nonzero(allowed.mask)), 1)) / len(allowed.mask)
        wanted = max(_READ_PER_ROOT * (share * len(self)) ** 0.5, _READ_PER_PLACE * size) / share
        means, query = self._centres @ weights, query_words(weights)
        while True:
            some = _best_spans(means, self._offsets, wanted)
            found = nearest_codes(self._grouped, some, *query, self._documents, allowed.mask, size)
            if len(found) >= size or len(some) == len(means):
                return self._members[found]
            wanted *= 4


@Kernel
def _best_spans(means: np.ndarray, offsets: np.ndarray, wanted: float) -> np.ndarray:
    """The starts and ends of the lists with the best means, as many as hold `wanted` codes."""
    spans, left = np.empty((len(means), 2), np.int64), means.copy()
    for count in range(len(means)):
        best = left.argmax()
        spans[count, 0], spans[count, 1], left[best] = offsets[best], offsets[best + 1], -np.inf
        wanted -= offsets[best + 1] - offsets[best]
        if wanted <= 0:
            break
    return spans[: count + 1]
