"""The usual way to fuse keywords with an embedding model, at each of four weights w:

BM25 / best + w (cosine - mean) / (best - mean)
"""

from collections.abc import Iterable, Sequence

import numpy as np

from gistdex.tasks.common.runs import Run

WEIGHTS = (0.5, 1, 1.5, 2)


def fused(encoder: str, lexical: np.ndarray, cosines: np.ndarray) -> dict[str, np.ndarray]:
    """Each system's scores by its name: the encoder alone, and fused. All are (queries, texts)."""
    lift = _scaled(cosines - cosines.mean(axis=1, keepdims=True))
    mixed = {f"{encoder} + bm25s, w = {w}": _scaled(lexical) + w * lift for w in WEIGHTS}
    return {encoder: cosines} | mixed


def run_of(
    scores: np.ndarray, queries: Iterable[str], ids: Sequence[str], exclude_self: bool
) -> Run:
    """The best 1,000 for each query. A score of exactly 0 is no hit."""
    return {
        query: {
            ids[d]: row[d]
            for d in np.argsort(-row)[:1000]
            if row[d] and not (exclude_self and ids[d] == query)
        }
        for query, row in zip(queries, scores, strict=True)
    }


def _scaled(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-9)
