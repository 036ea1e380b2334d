"""Finding the right file of a repository, beside bm25s on whole files with identifiers split.

python -m benchmarks.retrieval.repositories [--clones FOLDER] [NAME...]

The five have their queries in GISTDEX_DATA, and their files come from a clone of that name in
`--clones`. `benchmarks.prepare --repository` makes a collection of any other clone.
"""

import argparse
import re
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.data import CACHE, DATA
from benchmarks.prepare.repositories import unpack
from benchmarks.report import table
from benchmarks.retrieval.quality import by_seed
from benchmarks.retrieval.seven import measures
from gistdex import Index
from gistdex.evaluation.files import read_qrels, read_queries
from gistdex.tasks.common.runs import Run

FIVE = {
    "click": "051d57cef4ce",
    "gson": "dc28951fa7e7",
    "axum": "e0082a3f87a2",
    "libuv": "0a47e4c7714c",
    "axios": "ccc9516af8b7",
}
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")

Figures = tuple[float, float, list[bool]]
"""nDCG@10 of all changes and of those to tests and docs, and whether each name came first."""


def files_of(name: str, clones: Path) -> Path:
    folder = (
        CACHE / "repositories" / name if name in FIVE else DATA / "repositories" / name / "files"
    )
    if not folder.exists():
        unpack(clones / name, FIVE[name], folder)
    return folder


def judged(name: str) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    folder = DATA / "repositories" / name
    return read_queries(folder / "queries.jsonl"), read_qrels(folder / "qrels.tsv")


def figures(run: Run, qrels: dict[str, dict[str, int]]) -> Figures:
    """An id starts with the name of the indexed folder, which the judgements lack."""
    run = {
        query: {id.partition("/")[2]: s for id, s in hits.items()} for query, hits in run.items()
    }

    def ndcg(*kinds: str) -> float:
        own = {id: grades for id, grades in qrels.items() if id.startswith(kinds)}
        return measures({id: run.get(id, {}) for id in own}, own)["nDCG@10"]

    names = [id for id in qrels if id.startswith("symbol")]
    firsts = [next(iter(run.get(id, ())), None) in qrels[id] for id in names]
    return ndcg("source", "other"), ndcg("other"), firsts


def by_bm25s(index: Index, queries: dict[str, str]) -> Run:
    from benchmarks.peers.bm25 import Bm25s

    def split(text: str) -> str:
        return f"{text} {' '.join(_PART.findall(text))}"

    files = list(index)
    bm25 = Bm25s(split(f"{file.id}\n{file.text}") for file in files)
    return {
        id: {files[found].id: -place for place, found in enumerate(bm25.top(split(text), 10))}
        for id, text in queries.items()
    }


def systems(name: str, clones: Path) -> dict[str, list[Figures]]:
    queries, qrels = judged(name)
    with TemporaryDirectory() as folder, Index.create(Path(folder, name)) as index:
        index.index(files_of(name, clones), learn=False)
        return {
            "bm25s": [figures(by_bm25s(index, queries), qrels)],
            "gistdex, keyword": [figures(index.run(queries, 10), qrels)],
            "gistdex, hybrid": [figures(index.run(queries, 10), qrels) for _ in by_seed(index)],
        }


def row(system: str, results: list[dict[str, list[Figures]]]) -> list[object]:
    changes = [fmean(one[0] for one in result[system]) for result in results]
    runs = [one for result in results for one in result[system]]
    firsts = [first for one in runs for first in one[2]]
    return [system, *changes, fmean(changes), fmean(one[1] for one in runs), fmean(firsts)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", default=list(FIVE))
    parser.add_argument("--clones", type=Path, default=Path())
    arguments = parser.parse_args()
    results = [systems(name, arguments.clones) for name in arguments.names]
    header = ["", *arguments.names, "changes", "to tests and docs", "names first"]
    table(header, (row(system, results) for system in results[0]))
