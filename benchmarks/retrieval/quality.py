"""Retrieval quality, beside the peers.

python -m benchmarks.retrieval.quality [gistdex|minilm|static|harm]...
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import ABSTRACTS, SEVEN, corpus_path, full_text, records
from benchmarks.peers import minilm, static
from benchmarks.peers.fusion import fused, run_of
from benchmarks.report import figure, table
from benchmarks.retrieval.seven import built, excludes_self, judged, measured, measures
from gistdex import Index

SEEDS = (0, 1, 2)
ELSEWHERE = ("arguana", "xquad-en", "xquad-de", "xquad-zh", "xquad-th")
Measures = Mapping[str, float]


def mean_of(several: list[Measures]) -> Measures:
    return {name: fmean(one[name] for one in several) for name in several[0]}


def by_seed(index: Index) -> Iterator[Index]:
    for seed in SEEDS:
        index.learn(seed=seed)
        yield index


def own_systems(name: str) -> dict[str, Measures]:
    with built(name, learn=False) as index:
        keyword = measured(index, name, mode="keyword")
        runs = [
            (measured(index, name, mode="semantic"), measured(index, name)) for _ in by_seed(index)
        ]
    semantic, hybrid = zip(*runs, strict=True)
    return {
        "gistdex, keyword": keyword,
        "gistdex, semantic": mean_of(semantic),
        "gistdex, hybrid": mean_of(hybrid),
    }


def peer_systems(name: str, encoder: str, encode: Callable) -> dict[str, Measures]:
    from benchmarks.peers.bm25 import Bm25s

    documents, (queries, qrels) = records(corpus_path(name)), judged(name)
    texts = [full_text(document) for document in documents]
    bm25 = Bm25s(texts)
    lexical = np.array([bm25.scores(query) for query in queries.values()])
    cosines = encode(list(queries.values())) @ encode(texts).T
    ids = [document["_id"] for document in documents]
    systems = {"bm25s": lexical} | fused(encoder, lexical, cosines)
    return {s: measures(run_of(own, queries, ids, False), qrels) for s, own in systems.items()}


def cell(measure: Measures) -> str:
    return f"{figure(measure['MAP'])} / {figure(measure['nDCG@10'])}"


def compared(systems_of: Callable[[str], dict[str, Measures]]) -> None:
    results = list(map(systems_of, SEVEN))
    rows = ([result[system] for result in results] for system in results[0])
    table(
        ["MAP / nDCG@10", *SEVEN, "mean"],
        (
            [system, *map(cell, row), "{MAP:.4f} / {nDCG@10:.4f}".format_map(mean_of(row))]
            for system, row in zip(results[0], rows, strict=True)
        ),
    )


@contextmanager
def untitled_abstracts(count: int = 100_000, asked: int = 2_000) -> Iterator[tuple]:
    """An index of abstracts alone, and some of their titles as queries."""
    papers = records(ABSTRACTS[0])[:count]
    queries = {paper["_id"]: paper["title"] for paper in papers[:asked]}
    with TemporaryDirectory() as folder, Index.create(Path(folder, "abstracts")) as index:
        index.add({"id": paper["_id"], "text": paper["text"]} for paper in papers)
        yield index, queries, {id: {id: 1} for id in queries}


def keyword_and_hybrid(index: Index, queries: Mapping, qrels: Mapping, **options) -> list:
    def ndcg(mode: str) -> float:
        return measures(index.run(queries, 10, mode=mode, **options), qrels)["nDCG@10"]

    hybrid, keyword = fmean(ndcg("hybrid") for _ in by_seed(index)), ndcg("keyword")
    return [keyword, hybrid, f"{hybrid - keyword:+.3f}"]


def harm_rows() -> Iterator[list]:
    for name in ELSEWHERE:
        with built(name, learn=False) as index:
            figures = keyword_and_hybrid(index, *judged(name), exclude_self=excludes_self(name))
            yield [name, *figures]
    with untitled_abstracts() as task:
        yield ["an abstract by its title", *keyword_and_hybrid(*task)]


def harm() -> None:
    table(["nDCG@10", "keyword", "hybrid", "difference"], harm_rows())


PARTS = {
    "gistdex": lambda: compared(own_systems),
    "minilm": lambda: compared(lambda name: peer_systems(name, "MiniLM", minilm.cached_vectors)),
    "static": lambda: compared(lambda name: peer_systems(name, "model2vec", static.encode)),
    "harm": harm,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
