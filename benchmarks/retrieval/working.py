"""Retrieval quality on collections as their owners keep them: two manuals and a ticket export.

python -m benchmarks.retrieval.working [--keyword|--peers|--bm25s] [aws] [postgres] [hadoop]

With `--keyword` nothing is learned, and only keyword mode is measured. `--peers` measures bm25s
and MiniLM in place of gistdex, on the text that gistdex extracts. MiniLM takes over an hour of CPU
for aws, the first time, and `--bm25s` leaves it out.
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import DATA, working_source
from benchmarks.peers import minilm
from benchmarks.peers.fusion import fused, run_of
from benchmarks.report import table
from benchmarks.retrieval.quality import by_seed
from benchmarks.retrieval.seven import excludes_self, measures
from gistdex import Document, Index
from gistdex.evaluation.files import read_qrels, read_queries

WORKING = ("aws", "postgres", "hadoop")
PIECE_WORDS = 150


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


def pieces_of(document: Document) -> list[str]:
    """MiniLM reads only short texts, so a document scores as its best piece."""
    words = document.text.split()
    starts = range(0, max(len(words), 1), PIECE_WORDS)
    return [" ".join([document.title, *words[at : at + PIECE_WORDS]]) for at in starts]


def peers(name: str, with_minilm: bool) -> dict[str, float]:
    from benchmarks.peers.bm25 import Bm25s

    with built(name) as index:
        documents = sorted(index, key=lambda document: document.id)
    (queries, qrels), ids = judged(name), [document.id for document in documents]
    bm25 = Bm25s(f"{document.title}\n{document.text}" for document in documents)
    systems = {"bm25s": np.array([bm25.scores(query) for query in queries.values()])}
    if with_minilm:
        pieces = list(map(pieces_of, documents))
        asked, stored = (
            minilm.cached_vectors(list(texts), minilm.encode_quantised)
            for texts in (queries.values(), chain.from_iterable(pieces))
        )
        firsts = np.cumsum([0, *map(len, pieces)])[:-1]
        cosines = np.maximum.reduceat(asked @ stored.T, firsts, axis=1)
        systems |= fused("MiniLM", systems["bm25s"], cosines)
    runs = {s: run_of(own, queries, ids, excludes_self(name)) for s, own in systems.items()}
    return {system: measures(run, qrels)["nDCG@10"] for system, run in runs.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=WORKING)
    for flag in "--keyword", "--peers", "--bm25s":
        parser.add_argument(flag, action="store_true")
    arguments = parser.parse_args()
    if arguments.peers or arguments.bm25s:
        results = [peers(name, arguments.peers) for name in arguments.names]
    else:
        results = [modes(name, arguments.keyword) for name in arguments.names]
    rows = {mode: [result[mode] for result in results] for mode in results[0]}
    table(["nDCG@10", *arguments.names, "mean"], ([m, *row, fmean(row)] for m, row in rows.items()))
