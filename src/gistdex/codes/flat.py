"""Finding the best of many codes."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gistdex.codes.scorer import CodeScorer, signs

_BLOCK = 16_384
_CODES_IN_A_STRIDE = 64  # For one query at a time, a fifth quicker than faiss's own 32.


class Allowed(NamedTuple):
    """The positions that a scan may return, prepared once for many queries."""

    bitmap: np.ndarray
    """Packed with the low bit first."""
    in_lists: np.ndarray = np.empty(0, np.int64)
    """How many of them each of a `IVFScan`'s lists holds."""


class FlatScan:
    """Searches a fixed array of codes, (n, bytes)."""

    def __init__(self, codes: np.ndarray) -> None:
        self.codes = codes

    def __len__(self) -> int:
        return len(self.codes)

    def allow(self, wanted: np.ndarray) -> Allowed:
        """From a mask over the codes to what `top` takes."""
        return Allowed(np.packbits(wanted, bitorder="little"))

    def top(self, scorer: CodeScorer, depth: int, allowed: Allowed | None = None) -> np.ndarray:
        """The positions of the `depth` best codes, and of all that tie with the last."""
        if scorer.weights is not None and 8 * depth < len(self):
            return self._simd_top(scorer.weights, depth, allowed)
        if allowed is None:
            positions = np.arange(len(self))
        else:
            wanted = np.unpackbits(allowed.bitmap, count=len(self), bitorder="little")
            positions = np.flatnonzero(wanted)
        if len(positions) <= depth:
            return positions
        blocks = np.split(positions, range(_BLOCK, len(positions), _BLOCK))
        scores = np.concatenate([scorer.score(self.codes[block]) for block in blocks])
        return positions[scores >= np.partition(scores, -depth)[-depth]]

    def _simd_top(self, weights: np.ndarray, depth: int, allowed: Allowed | None) -> np.ndarray:
        """The scan rounds its tables to 8 bits, which moves about one hit in a hundred."""
        query = weights.astype(np.float32)[None]
        limit = depth + 16
        while True:
            (scores,), (positions,) = self._search(query, limit, allowed)
            if scores[-1] < scores[depth - 1] or positions[-1] < 0 or limit >= len(self):
                return positions[(scores >= scores[depth - 1]) & (positions >= 0)]
            limit = min(8 * limit, len(self))

    def _search(self, query: np.ndarray, limit: int, allowed: Allowed | None) -> Any:
        import faiss

        options = None
        if allowed is not None:
            selector = faiss.IDSelectorBitmap(allowed.bitmap)
            options = faiss.SearchParameters(sel=selector)
        return self._fast_scan.search(query, limit, params=options)

    @cached_property
    def _fast_scan(self) -> Any:
        import faiss

        groups = 2 * self.codes.shape[1]
        plain = faiss.IndexPQ(4 * groups, groups, 4, faiss.METRIC_INNER_PRODUCT)
        faiss.copy_array_to_vector(sign_patterns(groups), plain.pq.centroids)
        plain.is_trained = True
        plain.add_sa_codes(np.ascontiguousarray(self.codes))
        return faiss.IndexPQFastScan(plain, _CODES_IN_A_STRIDE)


def sign_patterns(groups: int) -> np.ndarray:
    """Each four bits are a product quantiser's code, whose 16 centroids are their signs."""
    return np.tile(signs(np.arange(16, dtype=np.uint8)[:, None])[:, :4].ravel(), groups)
