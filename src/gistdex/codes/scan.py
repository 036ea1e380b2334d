"""Finding the best of many codes."""

from functools import cached_property
from typing import Any

import numpy as np

from gistdex.codes.coder import signs
from gistdex.codes.probe import Probe

_BLOCK = 16_384


class Scan:
    """Searches a fixed array of codes, (n, bytes)."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes

    def __len__(self) -> int:
        return len(self.codes)

    def top(self, probe: Probe, depth: int, allowed: np.ndarray | None = None) -> np.ndarray:
        """The positions of the `depth` best codes, and of all that tie with the last.

        `allowed` is a bitmap of the positions to consider, packed with the low bit first.
        """
        if probe.weights is not None and 8 * depth < len(self):
            return self._simd_top(probe.weights, depth, allowed)
        if allowed is None:
            positions = np.arange(len(self))
        else:
            positions = np.flatnonzero(np.unpackbits(allowed, count=len(self), bitorder="little"))
        if len(positions) <= depth:
            return positions
        blocks = np.split(positions, range(_BLOCK, len(positions), _BLOCK))
        scores = np.concatenate([probe.score(self.codes[block]) for block in blocks])
        return positions[scores >= np.partition(scores, -depth)[-depth]]

    def _simd_top(self, weights: np.ndarray, depth: int, allowed: np.ndarray | None) -> np.ndarray:
        """The scan rounds its tables to 8 bits, which moves about one hit in a hundred."""
        import faiss

        options = None
        if allowed is not None:
            selector = faiss.IDSelectorBitmap(allowed)
            options = faiss.SearchParameters(sel=selector)
        query = weights.astype(np.float32)[None]
        limit = depth + 16
        while True:
            (scores,), (positions,) = self._fast_scan.search(query, limit, params=options)
            if scores[-1] < scores[depth - 1] or positions[-1] < 0 or limit >= len(self):
                return positions[(scores >= scores[depth - 1]) & (positions >= 0)]
            limit = min(8 * limit, len(self))

    @cached_property
    def _fast_scan(self) -> Any:
        """Each four bits are a product quantiser's code whose 16 centroids are their signs."""
        import faiss

        groups = 2 * self.codes.shape[1]
        plain = faiss.IndexPQ(4 * groups, groups, 4, faiss.METRIC_INNER_PRODUCT)
        patterns = signs(np.arange(16, dtype=np.uint8)[:, None])[:, :4]
        faiss.copy_array_to_vector(np.tile(patterns.ravel(), groups), plain.pq.centroids)
        plain.is_trained = True
        plain.add_sa_codes(np.ascontiguousarray(self.codes))
        return faiss.IndexPQFastScan(plain)
