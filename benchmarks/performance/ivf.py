"""The sublinear search of 20 million codes, beside the full scan and the memory's bandwidth."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.data import ABSTRACTS
from benchmarks.report import table
from gistdex import Index
from gistdex.codes.flat import FlatScan
from gistdex.codes.ivf import IVFScan
from gistdex.codes.scorer import CodeScorer
from gistdex.store.store import Store

CODES, FLIPPED, QUERIES, DEPTH = 20_000_000, 0.1, 200, 100
FILTERS = {"none": None, "a random half pass": 0.5, "a random twentieth pass": 0.05}
_BLOCK = 100_000


def real_codes(path: Path) -> tuple[np.ndarray, list[CodeScorer]]:
    """An index's codes, and some of its titles as queries."""
    with Store(path).read() as snapshot:
        rows = np.random.default_rng(0).choice(snapshot.rows.live(), QUERIES, replace=False)
        learned, terms = snapshot.learned, snapshot.analyzer.terms
        vectors = [
            learned.encoder.encode_query(terms(document.title))
            for document in snapshot.rows.documents(rows)
        ]
        return snapshot.code_store.codes, [
            learned.query_scorer(v) for v in vectors if v is not None
        ]


def multiplied(real: np.ndarray) -> np.ndarray:
    """Copies of the real codes, in which each bit is flipped with a chance of a tenth."""
    rng = np.random.default_rng(0)
    codes = np.resize(real, (CODES, real.shape[1]))
    for block in np.split(codes, range(_BLOCK, CODES, _BLOCK)):
        block ^= np.packbits(rng.random((len(block), 8 * real.shape[1]), np.float32) < FLIPPED, 1)
    return codes


def exact_cut(scan: FlatScan, scorer: CodeScorer, allowed: object) -> float:
    """The true score of the last wanted hit. The scan's rounding moves none ten times as deep."""
    return np.sort(scorer.score(scan.codes[scan.top(scorer, 10 * DEPTH, allowed)]))[-DEPTH]


def recall(found: np.ndarray, cut: float, scorer: CodeScorer, codes: np.ndarray) -> float:
    return float(np.mean(np.sort(scorer.score(codes[found]))[-DEPTH:] >= cut))


def timed(work: Callable, *arguments: object) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def bandwidth(codes: np.ndarray) -> float:
    """Bytes a second that one thread reads from memory, by the quickest of several reductions."""
    words, floats = codes.view(np.uint64).ravel(), np.ones(codes.nbytes // 4, np.float32)
    passes = [words.max, words.sum, floats.max, lambda: floats @ floats] * 5
    return codes.nbytes / min(timed(one)[0] for one in passes)


def compare(full: FlatScan, lists: IVFScan, scorers: Sequence[CodeScorer]) -> None:
    rows, rng, rates = [], np.random.default_rng(0), []
    for name, share in FILTERS.items():
        mask = share and rng.random(len(full), np.float32) < share
        in_full, in_lists = (share and scan.allow(mask) for scan in (full, lists))
        measured = []
        for scorer in scorers:
            cut = exact_cut(full, scorer, in_full)
            slow, by_scan = timed(full.top, scorer, DEPTH, in_full)
            quick, by_lists = timed(lists.top, scorer, DEPTH, in_lists)
            assert not share or mask[by_lists].all()
            recalls = (recall(found, cut, scorer, full.codes) for found in (by_scan, by_lists))
            measured.append((slow, quick, *recalls))
        slow, quick, of_scan, of_lists = np.mean(measured, axis=0).tolist()
        rates.append(full.codes.nbytes / slow)
        times = f"{1e3 * slow:.1f} ms", f"{1e3 * quick:.1f} ms", f"{slow / quick:.1f}x"
        rows.append((name, *times, of_scan, of_lists))
    table(["Filter", "Full scan", "Lists", "Speed-up", "Scan's recall", "Lists' recall"], rows)
    memory = bandwidth(full.codes)
    print(
        f"\nThe full scan reads {rates[0] / 1e9:.1f} GB/s, which is {rates[0] / memory:.0%} "
        f"of the {memory / 1e9:.1f} GB/s that one thread reads from memory."
    )


def main() -> None:
    with TemporaryDirectory() as folder:
        with Index.create(path := Path(folder, "index")) as index:
            index.index(*ABSTRACTS)
        real, scorers = real_codes(path)
    codes = multiplied(real)

    with threadpool_limits(1):
        start = time.process_time()
        lists = IVFScan.build(codes)
        print(f"Grouping took {time.process_time() - start:.0f} CPU seconds.")
        compare(FlatScan(codes), lists, scorers)


if __name__ == "__main__":
    main()
