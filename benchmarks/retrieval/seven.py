"""Indexes of the judged collections, and measures of rankings on them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.data import corpus_path, qrels_path, queries_path
from gistdex import Index
from gistdex.evaluation.files import read_qrels, read_queries
from gistdex.evaluation.report import compare_runs
from gistdex.tasks.common.runs import Run, in_shown_order


@contextmanager
def built(name: str, *, learn: bool = True, shards: int | None = None) -> Iterator[Index]:
    """A new index of a collection, with default settings. Like the peers, it reads no fields."""
    with TemporaryDirectory() as folder, Index.create(Path(folder, name), shards=shards) as index:
        index.index(corpus_path(name), learn=learn, search=[])
        yield index


def judged(name: str, split: str = "test") -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    """The queries that have judgements, and those judgements."""
    qrels = read_qrels(qrels_path(name, split))
    queries = read_queries(queries_path(name))
    return {id: text for id, text in queries.items() if id in qrels}, qrels


def excludes_self(name: str) -> bool:
    """An argument asks for its rebuttal, and a ticket for its duplicates: never for itself."""
    return name in ("arguana", "hadoop")


def measures(run: Run, qrels: Mapping[str, Mapping[str, int]]) -> dict[str, float]:
    """Such as "MAP" and "nDCG@10", for hits that are listed best first."""
    return {m.measure: m.value for m in compare_runs({"run": in_shown_order(run)}, qrels)}


def measured(index: Index, name: str, k: int = 1000, **ranking: Any) -> dict[str, float]:
    """`k` of 10 is much quicker, and enough for nDCG@10."""
    queries, qrels = judged(name)
    return measures(index.run(queries, k, exclude_self=excludes_self(name), **ranking), qrels)
