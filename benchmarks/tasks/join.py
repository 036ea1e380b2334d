"""The time of `join` for 10,000 rows, beside `run` on the same texts.

python -m benchmarks.tasks.join

The index holds 25,000 abstracts, and each row is the title of one of them.
"""

import time
from statistics import median

from benchmarks.data import ABSTRACTS, records
from benchmarks.report import table
from gistdex import Index

INDEXED, ROWS, ROUNDS = 25_000, 10_000, 3


def main() -> None:
    papers = records(ABSTRACTS[0])[:INDEXED]
    titles = [paper["title"] for paper in papers[:ROWS]]
    with Index.create() as index:
        index.add(papers, learn=True)
        calls = {"run": lambda: index.run(titles, 1), "join": lambda: index.join(titles)}
        seconds = {name: [] for name in calls}
        for _ in range(1 + ROUNDS):  # The first round warms the caches, and is not counted.
            for name, call in calls.items():
                start = time.perf_counter()
                call()
                seconds[name].append(time.perf_counter() - start)
    medians = {name: median(times[1:]) for name, times in seconds.items()}
    rows = ([name, f"{one:.2f}", f"{one / medians['run']:.2f}"] for name, one in medians.items())
    table(["", "Seconds", "x run"], rows)


if __name__ == "__main__":
    main()
