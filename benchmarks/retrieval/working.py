"""Retrieval quality on collections as their owners keep them: two manuals and a ticket export.

python -m benchmarks.retrieval.working [--keyword] [aws] [postgres] [hadoop]

With `--keyword` nothing is learned, and only keyword mode is measured.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.data import DATA, working_source
from benchmarks.report import table
from benchmarks.retrieval.quality import by_seed
from benchmarks.retrieval.seven import excludes_self, measures
from gistdex import Index
from gistdex.evaluation.files import read_qrels, read_queries

WORKING = ("aws", "postgres", "hadoop")


def fill(index: Index, name: str) -> None:
    columns = {} if name != "hadoop" else {"id": "Issue id", "title": "Summary"}
    index.index(working_source(name), learn=False, **columns)


@contextmanager
def built(name: str) -> Iterator[Index]:
    """A new index with default settings, and no model yet."""
    with TemporaryDirectory() as folder, Index.create(Path(folder, name)) as index:
        fill(index, name)
        yield index


def judged(name: str) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    folder = DATA / "working" / name
    return read_queries(folder / "queries.jsonl"), read_qrels(folder / "qrels.tsv")


def ndcg(index: Index, name: str, **ranking: object) -> float:
    queries, qrels = judged(name)
    run = index.run(queries, 10, exclude_self=excludes_self(name), **ranking)
    return measures(run, qrels)["nDCG@10"]


def modes(name: str, keyword_only: bool) -> dict[str, float]:
    with built(name) as index:
        found = {"keyword": ndcg(index, name, mode="keyword")}
        if not keyword_only:
            runs = [(ndcg(index, name, mode="semantic"), ndcg(index, name)) for _ in by_seed(index)]
            found["semantic"], found["hybrid"] = map(fmean, zip(*runs, strict=True))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=WORKING)
    parser.add_argument("--keyword", action="store_true")
    arguments = parser.parse_args()
    results = [modes(name, arguments.keyword) for name in arguments.names]
    rows = {mode: [result[mode] for result in results] for mode in results[0]}
    table(["nDCG@10", *arguments.names, "mean"], ([m, *row, fmean(row)] for m, row in rows.items()))
