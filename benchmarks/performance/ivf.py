"""The sublinear search of codes beside the full scan, in the index that `growth` has left.

python -m benchmarks.performance.ivf [INDEX]
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from gistdex.models.codes.flat import Allowed, FlatScan
from gistdex.models.codes.scorer import CodeScorer

from benchmarks.performance.growth import HUGE
from benchmarks.performance.speed import titles
from benchmarks.report import table
from gistdex import kernels
from gistdex.search.paging import QUICK_DEPTH
from gistdex.store.store import Store

QUERIES = 50
FILTERS = {"none": 1.0, "a random half pass": 0.5, "a random twentieth pass": 0.05}


def measured(
    scan: FlatScan, scorer: CodeScorer, allowed: Allowed, scores: np.ndarray, cut: float
) -> tuple[float, float]:
    """Milliseconds, and the share of the hits that reach the true score of the last wanted one."""
    started = time.perf_counter()
    found = scan.top(scorer, QUICK_DEPTH, allowed)
    seconds = time.perf_counter() - started
    assert allowed.mask[allowed.documents[found]].all()
    return 1000 * seconds, np.mean(np.sort(scores[found])[-QUICK_DEPTH:] >= cut)


def compare(lists: FlatScan, rows: np.ndarray, scorers: Sequence[CodeScorer]) -> None:
    scans, rng = (FlatScan(lists.codes), lists), np.random.default_rng(0)
    filters = [Allowed(rows, rng.random(rows.max() + 1) < share) for share in FILTERS.values()]
    figures = np.zeros((len(scorers), len(filters), len(scans), 2))
    for scorer, own in zip(scorers, figures, strict=True):
        scores = np.concatenate([*map(scorer.score, np.array_split(lists.codes, 200))])
        for allowed, row in zip(filters, own, strict=True):
            cut = np.partition(scores[allowed.mask[rows]], -QUICK_DEPTH)[-QUICK_DEPTH]
            row[:] = [measured(scan, scorer, allowed, scores, cut) for scan in scans]
    times, recalls = np.median(figures[..., 0], axis=0), figures[..., 1].mean(axis=0)
    table(
        [f"filter on {len(rows):,} codes", "full scan, ms", "lists", "scan's recall", "lists'"],
        (
            [name, *(f"{ms:.1f}" for ms in own), *recall.tolist()]
            for name, own, recall in zip(FILTERS, times, recalls, strict=True)
        ),
    )


if __name__ == "__main__":
    kernels.is_compiled = True
    with Store(Path(sys.argv[1]) if sys.argv[1:] else HUGE).read() as snapshot:
        learned, codes = snapshot.learned, snapshot.code_store
        vectors = map(learned.encoder.encode_query, map(snapshot.analyzer.terms, titles(QUERIES)))
        scorers = [learned.query_scorer(vector) for vector in vectors if vector is not None]
        compare(codes.base, codes.rows[: len(codes.base)], scorers)
