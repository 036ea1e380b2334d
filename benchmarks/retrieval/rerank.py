"""What `rerank` gains, and its time for a query, on up to so many queries of each collection.

python -m benchmarks.retrieval.rerank [MOST_QUERIES [working|seven]...]
"""

import random
import sys
import time
from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval import seven, working


def row(name: str, most: int) -> list:
    """The PostgreSQL manual has many more queries, and gets five times as many."""
    collections = working if name in working.WORKING else seven
    queries, qrels = collections.judged(name)
    count = min(len(queries), most * (5 if name == "postgres" else 1))
    ids = random.Random(0).sample(sorted(queries), count)
    asked, judgements = {id: queries[id] for id in ids}, {id: qrels[id] for id in ids}
    with collections.built(name) as index:
        if not index.info()["model"]:
            index.learn()
        index.search("The first call loads the model.", rerank=True)
        figures = []
        for rerank in False, True:
            started = time.perf_counter()
            run = index.run(asked, 10, exclude_self=seven.excludes_self(name), rerank=rerank)
            figures.append(seven.measures(run, judgements)["nDCG@10"])
    return [name, count, *figures, f"{(time.perf_counter() - started) / count:.2f}"]


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000
    groups = {"working": working.WORKING, "seven": SEVEN}
    for group in sys.argv[2:] or groups:
        rows = [row(name, most) for name in groups[group]]
        mean = ["mean", "", *(fmean(own[column] for own in rows) for column in (2, 3)), ""]
        table(["nDCG@10", "queries", "hybrid", "reranked", "seconds a query"], [*rows, mean])
