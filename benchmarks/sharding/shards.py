"""How closely four shards agree with one index that has the same model."""

import numpy as np

from benchmarks.data import corpus_path
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged, measures
from gistdex.query.options import MODES

COLLECTIONS = ("scifact", "npl")


def compared(name: str) -> list[list[object]]:
    queries, qrels = judged(name)
    with built(name, learn=False) as plain, built(name, learn=False, shards=4) as sharded:
        for index in plain, sharded:  # The same text in the same order gives the same model.
            index.learn(sources=[corpus_path(name)])
        rows = []
        for mode in MODES:
            one, four = (index.run(queries, 10, mode=mode) for index in (plain, sharded))
            shared = np.mean([id in four[query] for query, hits in one.items() for id in hits])
            gains = (f"{measures(run, qrels)['nDCG@10']:.4f}" for run in (one, four))
            rows.append([name, mode, f"{shared:.2%}", *gains])
        return rows


def main() -> None:
    table(
        ["Collection", "Mode", "Top 10 in common", "nDCG@10, one index", "nDCG@10, four shards"],
        (row for name in COLLECTIONS for row in compared(name)),
    )


if __name__ == "__main__":
    main()
