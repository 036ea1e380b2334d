"""How long a search of the 400,000 abstracts takes with a filter, on first use and afterwards.

Each abstract gets a field `draw`, uniform from 0 to 1. The argument names such an index, if one
has been built.
"""

import random
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.data import ABSTRACTS, CACHE, records
from benchmarks.report import table
from gistdex import Index

SHARES = 0.0001, 0.01, 0.5
FILTERS, QUERIES_FOR_EACH = 20, 10


def abstracts(path: Path) -> Index:
    if not path.exists():
        rng = random.Random(0)
        with Index.create(path) as index:
            index.add(r | {"draw": rng.random()} for file in ABSTRACTS for r in records(file))
            index.learn()
    return Index.open(path, read_only=True)


def timed(index: Index, query: str, low: float = 0, high: float = 0) -> tuple[float, bool]:
    """Milliseconds, and whether the page is full of documents that pass."""
    where = f"draw >= {low} and draw < {high}" if high else None
    start = time.perf_counter()
    hits = index.search(query, where=where)
    elapsed = 1000 * (time.perf_counter() - start)
    return elapsed, sum(low <= hit.fields["draw"] < (high or 1) for hit in hits) == 10


def row(index: Index, share: float, titles: list[str]) -> list[str]:
    """Each filter is a new range. The same queries take turns with it and without."""
    rng, unfiltered, first, later = random.Random(0), [], [], []
    for number in range(FILTERS):
        low = rng.uniform(0, 1 - share)
        queries = titles[number::FILTERS]
        first.append(timed(index, queries[0], low, low + share))
        for turn, query in enumerate(queries):
            calls = [(unfiltered, ()), (later, (low, low + share))]
            for timings, bounds in calls if turn % 2 else reversed(calls):
                timings.append(timed(index, query, *bounds))
    base, cold, warm = (median(ms for ms, _ in some) for some in (unfiltered, first, later))
    return [
        f"{100 * share:g}%",
        f"{base:.1f} ms",
        f"{cold:.1f} ms ({cold / base:.1f}x)",
        f"{warm:.1f} ms ({warm / base:.1f}x)",
        f"{sum(full for _, full in first + later)} of {len(first + later)}",
    ]


def main() -> None:
    sample = random.Random(0).sample(records(ABSTRACTS[0]), FILTERS * QUERIES_FOR_EACH)
    titles = [record["title"] for record in sample]
    with abstracts(Path(sys.argv[1]) if sys.argv[1:] else CACHE / "drawn-abstracts.gdx") as index:
        index.run(dict(enumerate(titles)), 10)
        header = "Filter keeps", "No filter", "First use", "Later", "Full pages"
        table(header, (row(index, share, titles) for share in SHARES))


if __name__ == "__main__":
    main()
