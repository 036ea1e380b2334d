"""Test nDCG@10 after `tune` on the training queries: from their judgements, and from clicks.

python -m benchmarks.tasks.tuning [judgements|clicks]
"""

import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged, measures
from gistdex import Index
from gistdex.store.sqlite.clicks import FILE_NAME

COLLECTIONS = "scifact", "nfcorpus"
VISITS, SHOWN = (20, 200), 100
CLICKED_IF_RELEVANT, CLICKED_ANYWAY = 0.9, 0.05


def measured(index: Index, name: str, ids: set[str] | None = None) -> float:
    queries, qrels = judged(name)
    qrels = {id: grades for id, grades in qrels.items() if ids is None or id in ids}
    return measures(index.run({id: queries[id] for id in qrels}, 10), qrels)["nDCG@10"]


def fresh_queries(name: str) -> set[str]:
    """The test queries that share no relevant document with any training query."""
    taught = {id for grades in judged(name, "train")[1].values() for id in grades}
    return {query for query, grades in judged(name)[1].items() if taught.isdisjoint(grades)}


def from_judgements(name: str) -> Iterator[list[object]]:
    with built(name) as index:
        parts = {"all": set(judged(name)[1]), "no answer seen in training": fresh_queries(name)}
        parts = {label: ids for label, ids in parts.items() if len(ids) >= 30}
        untuned = {label: measured(index, name, ids) for label, ids in parts.items()}
        start = time.process_time()
        tuning = index.tune(*judged(name, "train"))
        print(f"{name}: {tuning}, in {time.process_time() - start:.0f} CPU s", file=sys.stderr)
        for label, ids in parts.items():
            yield [name, f"{label} ({len(ids)})", untuned[label], measured(index, name, ids)]


def simulate_clicks(index: Index, name: str, visits: int) -> int:
    """A visitor looks at position r with probability 1 / r, and clicks on some of what is seen.

    The log is written in one go, because `record_click` waits for the disk each time.
    """
    queries, qrels = judged(name, "train")
    rng, log = np.random.default_rng(0), []
    for query, hits in index.run(queries, SHOWN).items():
        ids = list(hits)
        relevant = np.array([qrels[query].get(id, 0) > 0 for id in ids], bool)
        appeal = np.where(relevant, CLICKED_IF_RELEVANT, CLICKED_ANYWAY)
        clicked = rng.random((visits, len(ids))) < appeal / np.arange(1, len(ids) + 1)
        log += [(queries[query], ids[place], place + 1) for place in clicked.nonzero()[1].tolist()]
    index.record_click(*log[0])
    with index._store.read() as snapshot:
        path = snapshot.folder / FILE_NAME
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany("INSERT INTO clicks VALUES (0, ?, ?, ?)", log[1:])
    return len(log)


def from_clicks(name: str) -> Iterator[list[object]]:
    for visits in VISITS:
        with built(name) as index:
            untuned, clicks = measured(index, name), simulate_clicks(index, name, visits)
            index.tune()
            yield [name, visits, f"{clicks:,}", untuned, measured(index, name)]


def main(part: str = "judgements") -> None:
    header, rows = {
        "judgements": (["Test queries"], from_judgements),
        "clicks": (["Visits a query", "Clicks"], from_clicks),
    }[part]
    table(["", *header, "Untuned", "Tuned"], (row for name in COLLECTIONS for row in rows(name)))


if __name__ == "__main__":
    main(*sys.argv[1:])
