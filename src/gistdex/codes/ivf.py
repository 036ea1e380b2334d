"""Sublinear search: codes grouped into lists around k-means centres, of which a query reads a few.

A centre is the mean of its codes' signs, so its product with a query's weights is the mean score
in its list. The lists with the best means are scanned as `FlatScan` scans everything.
"""

from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from gistdex.codes.flat import Allowed, FlatScan, sign_patterns
from gistdex.codes.scorer import signs
from gistdex.progress import Progress, silent

FEWEST_CODES = 2_000_000
"""Below this, the full scan takes a few milliseconds, and misses nothing."""

_LISTS_PER_ROOT, _READ_PER_ROOT = 0.25, 320
"""For n codes there are 0.25 sqrt(n) lists, and a query reads 320 sqrt(n) codes."""
_READ_PER_HIT = 1_000
_SAMPLE_PER_LIST = 64
_ITERATIONS = 10
_BLOCK = 100_000


class IVFScan(FlatScan):
    """A `FlatScan` that reads only the most promising lists."""

    def __init__(self, codes: np.ndarray, index: Any) -> None:
        super().__init__(codes)
        self._index = index

    @classmethod
    def build(cls, codes: np.ndarray, progress: Progress = silent) -> Self:
        import faiss

        groups = 2 * codes.shape[1]
        centres = faiss.IndexFlatIP(4 * groups)
        centres.add(means := _centres(codes))
        plain = faiss.IndexIVFPQ(
            centres, centres.d, len(means), groups, 4, faiss.METRIC_INNER_PRODUCT
        )
        faiss.copy_array_to_vector(sign_patterns(groups), plain.pq.centroids)
        plain.by_residual, plain.is_trained = False, True
        nearest = faiss.IndexFlatL2(centres.d)
        nearest.add(means)
        for start in range(0, len(codes), _BLOCK):
            block = codes[start : start + _BLOCK]
            # faiss's standalone code is the list's number, low byte first, and then the code.
            lists = nearest.assign(signs(block), 1).astype("<i8").view(np.uint8)
            plain.add_sa_codes(
                np.hstack([lists[:, : plain.coarse_code_size()], block]),
                np.arange(start, start + len(block)),
            )
            progress("Grouping codes", start + len(block), len(codes))
        packed = faiss.IndexIVFPQFastScan(plain)
        packed.referenced_objects = [centres]
        return cls(codes, packed)

    @classmethod
    def load(cls, codes: np.ndarray, path: Path) -> Self | None:
        """The lists of the first of `codes`. None if the file has gone or is damaged."""
        import faiss

        try:
            index = faiss.read_index(str(path))
        except (RuntimeError, MemoryError):
            return None
        return cls(codes[: index.ntotal], index) if index.ntotal <= len(codes) else None

    def save(self, path: Path) -> None:
        import faiss

        with path.open("wb") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))

    def allow(self, wanted: np.ndarray) -> Allowed:
        counts = [np.count_nonzero(wanted[self._members(i)]) for i in range(len(self._sizes))]
        return super().allow(wanted)._replace(in_lists=np.array(counts))

    def _search(self, query: np.ndarray, limit: int, allowed: Allowed | None) -> Any:
        """The allowed codes are read as if there were no others, so a filter widens the search."""
        import faiss

        sizes = self._sizes if allowed is None else allowed.in_lists
        wanted = max(_READ_PER_ROOT * sizes.sum() ** 0.5, _READ_PER_HIT * limit)
        read = np.cumsum(sizes[np.argsort(-(self._means @ query[0]))])
        options = faiss.SearchParametersIVF(
            nprobe=min(int(read.searchsorted(wanted)) + 1, len(read))
        )
        if allowed is not None:
            options.sel = selector = faiss.IDSelectorBitmap(allowed.bitmap)  # noqa: F841
        return self._index.search(query, limit, params=options)

    def _members(self, number: int) -> np.ndarray:
        import faiss

        size = int(self._sizes[number])
        ids = self._index.invlists.get_ids(number)
        return faiss.rev_swig_ptr(ids, size) if size else np.empty(0, np.int64)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.array([self._index.invlists.list_size(i) for i in range(self._index.nlist)])

    @cached_property
    def _means(self) -> np.ndarray:
        return self._index.quantizer.reconstruct_n(0, self._index.nlist)


def _centres(codes: np.ndarray) -> np.ndarray:
    import faiss

    count = max(1, round(_LISTS_PER_ROOT * len(codes) ** 0.5))
    size = min(len(codes), _SAMPLE_PER_LIST * count)
    sample = signs(codes[np.random.default_rng(0).choice(len(codes), size, replace=False)])
    means = faiss.Kmeans(sample.shape[1], count, niter=_ITERATIONS, min_points_per_centroid=1)
    means.train(sample)
    return means.centroids
