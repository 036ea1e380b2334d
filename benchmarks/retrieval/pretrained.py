"""`index --pretrained`. Its peers are measured by `quality` and `working`.

python -m benchmarks.retrieval.pretrained [seven] [hadoop] [postgres] [aws] [--seeds N]
python -m benchmarks.retrieval.pretrained speed

Each collection's embeddings are kept in `GISTDEX_CACHE`, so only the first run is slow.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.data import ABSTRACTS, CACHE, SEVEN, full_text, records
from benchmarks.report import table
from benchmarks.retrieval import seven, working
from gistdex import Index
from gistdex.store.embeddings import FILE_NAME


def folder_of(index: Index) -> Path:
    return index._backend.root.folder


@contextmanager
def built(name: str) -> Iterator[Index]:
    """An index with no model yet, but with the embeddings of earlier runs."""
    kept = CACHE / f"{name}-{FILE_NAME}"
    with seven.built(name, learn=False) if name in SEVEN else working.built(name) as index:
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.touch()
        shutil.copy(kept, folder_of(index) / FILE_NAME)
        try:
            yield index
        finally:
            shutil.copy(folder_of(index) / FILE_NAME, kept)


def judged(name: str) -> tuple[dict[str, str], dict[str, dict[str, int]]]:
    return seven.judged(name) if name in SEVEN else working.judged(name)


def ndcg(index: Index, name: str, **ranking: object) -> float:
    queries, qrels = judged(name)
    run = index.run(queries, 10, exclude_self=seven.excludes_self(name), **ranking)
    return seven.measures(run, qrels)["nDCG@10"]


def systems(name: str, seeds: int) -> dict[str, float]:
    with built(name) as index:
        runs = []
        for seed in range(seeds):
            index.learn("onnx", seed=seed)
            runs.append((ndcg(index, name), ndcg(index, name, mode="semantic")))
        hybrid, semantic = map(fmean, zip(*runs, strict=True))
        return {"--pretrained": hybrid, "--pretrained, semantic": semantic}


def quality(names: list[str], seeds: int) -> None:
    results = [systems(name, seeds) for name in names]
    rows = {system: [result[system] for result in results] for system in results[0]}
    table(["nDCG@10", *names, "mean"], ([s, *row, f"{fmean(row):.4f}"] for s, row in rows.items()))


def speed(pretrained: bool, count: int = 3_000, asked: int = 500) -> list[str]:
    """Each query is the title of an abstract that is not indexed, and is asked once."""
    papers = records(ABSTRACTS[0])
    with TemporaryDirectory() as folder, Index.create(Path(folder, "abstracts")) as index:
        index.add({"id": paper["_id"], "text": full_text(paper)} for paper in papers[:count])
        start = perf_counter()
        index.learn("onnx" if pretrained else "gist")
        seconds, times = perf_counter() - start, []
        for paper in papers[count : count + asked]:
            start = perf_counter()
            index.search(paper["title"])
            times.append(perf_counter() - start)
        command = [sys.executable, "-m", "gistdex", "search", folder_of(index), "dark matter halos"]
        start = perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        one_shot = perf_counter() - start
        size = sum(path.stat().st_size for path in folder_of(index).rglob("*"))
    cells = f"{count / seconds:,.0f}", f"{1000 * median(times):.2f}", f"{one_shot:.2f}"
    return ["--pretrained" if pretrained else "plain", *cells, f"{size / count:,.0f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["seven", "hadoop", "postgres"])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "speed":
            header = ["", "abstracts learned a second", "query, ms", "one-shot search, s", "bytes"]
            table(header, map(speed, (False, True)))
        else:
            quality(list(SEVEN) if part == "seven" else [part], arguments.seeds)
