"""Keller & Bengio's batch filtering: learn on some documents, and filter others by the queries.

python -m benchmarks.tasks.watches [default|paper|parallel] [MODEL...]
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import SEVEN, corpus_path, labelled_path, records
from benchmarks.report import table
from benchmarks.retrieval.seven import judged, measures
from gistdex import Index

SEEDS = range(3)
THRESHOLDS = np.arange(0, 1.5, 0.01)
PAPER = {"lexical": "tfidf", "keyword_weight": 0.5}
KEYWORD = {"mode": "keyword"}
MODELS = "nntr", "nntr:filtering", "plsa"
"""After a colon comes a preset, which stays until another model is learned."""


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
        return self.map_of(self.scores(**ranking))

    def map_of(self, found: dict[str, dict[str, float]]) -> float:
        run = {
            query: dict(sorted(scores.items(), key=lambda hit: -hit[1])[:1000])
            for query, scores in found.items()
        }
        return measures(run, self.qrels)["MAP"]

    def f1(self, **ranking: Any) -> float:
        """The mean over the watches, each at its own default threshold."""
        found = defaultdict(set)
        for match in self.index.filter(self.stream, **ranking):
            found[match.watch].add(match.id)
        pairs = ((found[query], relevant.keys()) for query, relevant in self.qrels.items())
        return float(np.mean([2 * len(got & due) / (len(got) + len(due)) for got, due in pairs]))

    def best_f1(self, found: dict[str, dict[str, float]]) -> float:
        """At the one threshold that hindsight would give all of the collection's watches."""
        curves = []
        for query, scores in found.items():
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


def over_halves(measure: Callable[[Task], list[float]]) -> Iterator[list[object]]:
    """The documents at even positions are indexed, and those at odd ones are the stream."""
    rows = []
    for name in SEVEN:
        documents = records(corpus_path(name))
        with task(name, documents[::2], documents[1::2]) as half:
            rows.append(measure(half))
        yield [name, *rows[-1]]
    yield ["mean", *np.mean(rows, axis=0).tolist()]


def default(half: Task) -> list[float]:
    runs = []
    for seed in SEEDS:
        half.index.learn(seed=seed)
        found = half.scores()
        runs.append((half.map_of(found), half.f1(), half.best_f1(found)))
    ranked, f1, best_f1 = np.mean(runs, axis=0).tolist()
    return [half.mean_average_precision(**KEYWORD), ranked, half.f1(**KEYWORD), f1, best_f1]


def paper(one: Task, models: Sequence[str]) -> list[float]:
    found = [one.mean_average_precision(**KEYWORD, lexical="tfidf")]
    for model in models:
        learn(one.index, model)
        found.append(one.mean_average_precision(**PAPER))
    return found


def parallel(models: Sequence[str]) -> Iterator[list[object]]:
    """The index holds half of med, as above, but the model has read only ohsumed."""
    ohsumed, documents = [labelled_path("ohsumed", "train")], records(corpus_path("med"))
    with task("med", documents[::2], documents[1::2]) as med:
        yield ["none", *(med.mean_average_precision(lexical=name) for name in ("tfidf", "bm25"))]
        for model in models:
            learn(med.index, model, ohsumed)
            yield [model, med.mean_average_precision(**PAPER), med.mean_average_precision()]


def learn(index: Index, model: str, sources: Sequence[Path] = ()) -> None:
    name, _, preset = model.partition(":")
    index.learn(name, settings={"preset": preset} if preset else {}, sources=sources)


def main(part: str = "default", *models: str) -> None:
    models = models or MODELS
    if part == "default":
        header = ["MAP, keyword", "MAP, default"]
        table(["", *header, "F1, keyword", "F1, default", "F1, hindsight"], over_halves(default))
    elif part == "paper":
        table(["", "TF-IDF", *models], over_halves(lambda half: paper(half, models)))
    else:
        table(["Model", "With TF-IDF", "With BM25"], parallel(["gist", *models]))


if __name__ == "__main__":
    main(*sys.argv[1:])
