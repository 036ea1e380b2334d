"""Keller & Bengio's batch filtering: learn on some documents, and filter others by the queries.

python -m benchmarks.filtering [default|paper|parallel]
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import SEVEN, corpus_path, labelled_path, records
from benchmarks.report import table
from benchmarks.seven import judged, measures
from gistdex import Index

THRESHOLDS = np.arange(0, 1.5, 0.01)
PAPER = {"lexical": "tfidf", "keyword_weight": 0.5}
TFIDF = {"lexical": "tfidf", "mode": "keyword"}
# `learn` keeps the settings while the model stays the same, so no model follows itself.
MODELS = {
    "`nntr`, the paper's sizes": ("nntr", {"preset": "filtering"}),
    "`plsa`": ("plsa", {}),
    "`nntr`": ("nntr", {}),
    "`gist`": ("gist", {}),
}


class Task(NamedTuple):
    index: Index
    stream: list[dict]
    qrels: dict[str, dict[str, int]]
    """Those of the stream's documents, for the queries that have any."""

    def scores(self, **ranking: Any) -> dict[str, dict[str, float]]:
        found = defaultdict(dict)
        for match in self.index.filter(self.stream, all=True, **ranking):
            found[match.watch][match.id] = match.score
        return found

    def mean_average_precision(self, **ranking: Any) -> float:
        run = {
            query: dict(sorted(scores.items(), key=lambda hit: -hit[1])[:1000])
            for query, scores in self.scores(**ranking).items()
        }
        return measures(run, self.qrels)["MAP"]

    def f1(self, **ranking: Any) -> float:
        """The mean over the watches, each at its own default threshold."""
        found = defaultdict(set)
        for match in self.index.filter(self.stream, **ranking):
            found[match.watch].add(match.id)
        pairs = ((found[query], relevant.keys()) for query, relevant in self.qrels.items())
        return float(np.mean([2 * len(got & due) / (len(got) + len(due)) for got, due in pairs]))

    def best_f1(self) -> float:
        """At the one threshold that hindsight would give all of the collection's watches."""
        curves = []
        for query, scores in self.scores().items():
            passed = np.array(list(scores.values())) >= THRESHOLDS[:, None]
            relevant = np.array([id in self.qrels[query] for id in scores])
            curves.append(2 * (passed & relevant).sum(1) / (passed.sum(1) + relevant.sum()))
        return float(np.mean(curves, axis=0).max())


@contextmanager
def task(name: str, indexed: list[dict], stream: list[dict]) -> Iterator[Task]:
    queries, qrels = judged(name)
    ids = {record["_id"] for record in stream}
    qrels = {
        query: relevant
        for query, grades in qrels.items()
        if (relevant := {id: grade for id, grade in grades.items() if grade > 0 and id in ids})
    }
    with TemporaryDirectory() as folder, Index.create(Path(folder, name)) as index:
        index.add(indexed)
        index.add_watches({query: queries[query] for query in qrels})
        yield Task(index, stream, qrels)


def halves() -> Iterator[Task]:
    """The documents at even positions are indexed, and those at odd ones are the stream."""
    for name in SEVEN:
        documents = records(corpus_path(name))
        with task(name, documents[::2], documents[1::2]) as half:
            yield half


def default(half: Task) -> dict[str, float]:
    half.index.learn()
    return {
        "MAP, keyword mode": half.mean_average_precision(mode="keyword"),
        "MAP, default": half.mean_average_precision(),
        "F1, keyword mode": half.f1(mode="keyword"),
        "F1, default": half.f1(),
        "F1, best single threshold": half.best_f1(),
    }


def paper(half: Task, sources: tuple[Path, ...] = ()) -> dict[str, float]:
    found = {"TF-IDF": half.mean_average_precision(**TFIDF)}
    for label, (model, settings) in MODELS.items():
        half.index.learn(model, settings=settings, sources=sources)
        found[label] = half.mean_average_precision(**PAPER)
    return found


def parallel() -> None:
    """The index holds ohsumed, which gives the keyword statistics and calibrates the watches."""
    sources = tuple(labelled_path("ohsumed", split) for split in ("train", "test"))
    with task("med", records(sources[0]), records(corpus_path("med"))) as med:
        found = paper(med, sources)
        found["BM25"] = med.mean_average_precision(mode="keyword")
        found["`gist` with BM25, the default"] = med.mean_average_precision()
    table(["Learned from ohsumed", "MAP on med"], found.items())


def main(part: str = "default") -> None:
    if part == "parallel":
        return parallel()
    columns = list(map({"default": default, "paper": paper}[part], halves()))
    rows = {label: [column[label] for column in columns] for label in columns[0]}
    return table(["", *SEVEN, "mean"], ([k, *row, float(np.mean(row))] for k, row in rows.items()))


if __name__ == "__main__":
    main(*sys.argv[1:])
