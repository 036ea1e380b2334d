"""The time of a search of four shards in one process, beside that of one index.

python -m benchmarks.store.shards [--documents 100000] [--shards 4] [--dask]

Both have the same abstracts. They take turns at each query, a title that neither has been asked.
"""

import argparse
import gzip
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import ABSTRACTS
from benchmarks.report import table
from gistdex import Index

WARM_UP, QUERIES = 1_000, 1_000


def abstracts(count: int) -> Iterator[dict]:
    return islice(map(json.loads, chain.from_iterable(map(gzip.open, ABSTRACTS))), count)


def timed(indexes: Mapping[str, Index], queries: Sequence[str], mode: str) -> np.ndarray:
    """(indexes, queries), in milliseconds. Who goes first changes from one query to the next."""
    seconds, turns = np.empty((len(indexes), len(queries))), list(enumerate(indexes.values()))
    for place, query in enumerate(queries):
        for number, index in turns if place % 2 else reversed(turns):
            start = time.perf_counter()
            index.search(query, mode=mode)
            seconds[number, place] = time.perf_counter() - start
    return 1e3 * seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--shards", type=int, default=4)
    parser.add_argument("--dask", action="store_true", help="also on a local cluster")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the indexes for a next run")
    options = parser.parse_args()
    titles = list(dict.fromkeys(record["title"] for record in abstracts(options.documents)))
    titles = np.random.default_rng(0).permutation(titles).tolist()
    with ExitStack() as stack:
        folder, indexes = options.keep or Path(stack.enter_context(TemporaryDirectory())), {}
        for name, shards in ("one index", None), ("shards in one process", options.shards):
            path = folder / f"{options.documents}-{shards}"
            indexes[name] = stack.enter_context(Index.create(path, shards=shards, exist_ok=True))
            if not len(indexes[name]):
                indexes[name].add(abstracts(options.documents), language="english", learn=True)
        if options.dask:
            indexes["shards on Dask"] = stack.enter_context(Index.open(path, scheduler="local"))
        rows = []
        for number, mode in enumerate(["hybrid", "keyword"]):
            queries = titles[number::2][: WARM_UP + QUERIES]
            times = np.percentile(timed(indexes, queries, mode)[:, WARM_UP:], [50, 99], axis=1).T
            for name, (median, high) in zip(indexes, times, strict=True):
                ratio = f"{median / times[0, 0]:.2f}"
                rows.append([mode, name, f"{median:.2f} ms", f"{high:.2f} ms", ratio])
    print(f"{options.documents:,} abstracts, {options.shards} shards")
    table(["Mode", "Searched", "Median", "99th percentile", "Times one index's median"], rows)


if __name__ == "__main__":
    main()
