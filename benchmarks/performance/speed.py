"""Time and memory, as ratios to the peers' in the same run. Keep the machine quiet.

python -m benchmarks.performance.speed [indexing|queries|start|batch|other_queries|small|dense]

`indexing` leaves an index of the 400,000 abstracts in the cache, which the next three use, as does
`benchmarks.performance.sizes`.
"""

import gzip
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import psutil

from benchmarks.data import ABSTRACTS, CACHE, SEVEN, corpus_path, full_text, records, working_source
from benchmarks.report import table
from gistdex import Index

if TYPE_CHECKING:
    from benchmarks.peers.bm25 import Bm25s

GISTDEX = Path(sys.executable).with_name("gistdex")
LARGE = CACHE / "abstracts.gdx"


def cost(*command: object) -> tuple[float, int]:
    """Seconds, and the peak of the resident bytes of all its processes."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - started, peak


def seconds(call: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - started


def quietly(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def abstracts() -> Iterator[str]:
    return (full_text(paper) for path in ABSTRACTS for paper in records(path))


def titles(count: int) -> list[str]:
    return [paper["title"] for paper in records(ABSTRACTS[1])[:count]]


def indexing() -> None:
    shutil.rmtree(LARGE, ignore_errors=True)
    with TemporaryDirectory() as folder:
        tenth = Path(folder, "tenth.jsonl.gz")
        with gzip.open(ABSTRACTS[0]) as lines:
            tenth.write_bytes(gzip.compress(b"".join(islice(lines, 40_000)), 1))
        quietly(GISTDEX, "index", Path(folder, "warm"), corpus_path("med"))  # numba compiles once.
        costs = {
            "bm25s, 400,000": cost(sys.executable, "-m", "benchmarks.peers.bm25", *ABSTRACTS),
            "gistdex, 400,000": cost(GISTDEX, "index", LARGE, *ABSTRACTS),
            "gistdex, 40,000": cost(GISTDEX, "index", Path(folder, "tenth"), tenth),
        }
    unit = costs["bm25s, 400,000"][0]
    rows = ([n, f"{s:.1f}", f"{s / unit:.2f}", f"{b / 1e9:.2f}"] for n, (s, b) in costs.items())
    table(["documents indexed", "seconds", "x bm25s", "peak GB"], rows)


def timings(systems: dict[str, Callable[[str], object]], asked: Sequence[str]) -> dict[str, list]:
    """Systems take turns, a hundred queries each. No system sees a query twice."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(asked), 100):
        for name, search in systems.items():
            times[name] += [seconds(search, query) for query in asked[start : start + 100]]
    return {name: own[len(own) // 4 :] for name, own in times.items()}


def query_table(
    title: str, path: Path, bm25: "Bm25s", asked: Sequence[str], **peers: Callable[[str], object]
) -> None:
    with Index.open(path) as bare, Index.open(path) as full, Index.open(path) as plain:
        systems = {
            "bm25s": lambda query: bm25.top(query, 10),
            **peers,
            "gistdex, keyword": lambda query: plain.search(query, mode="keyword"),
            "gistdex, hybrid": bare.search,
            "gistdex, hybrid with snippets": lambda q: [hit.snippet for hit in full.search(q)],
        }
        found = {n: np.percentile(t, [50, 99]) for n, t in timings(systems, asked).items()}
    rows = (
        [name, f"{1000 * usual:.2f}", f"{usual / found['bm25s'][0]:.1f}", f"{1000 * slow:.1f}"]
        for name, (usual, slow) in found.items()
    )
    table([f"top 10 of {title}", "median ms", "x bm25s", "99th percentile"], rows)


def queries() -> None:
    from benchmarks.peers.bm25 import Bm25s
    from benchmarks.peers.pisa import Pisa

    bm25, asked = Bm25s(abstracts(), CACHE / "abstracts.bm25s"), titles(4_000)
    pisa = Pisa(abstracts(), CACHE / "abstracts.pisa")
    query_table("400,000 abstracts", LARGE, bm25, asked[:2_000], PISA=pisa.top_ten)
    each = seconds(pisa.top_ten, *asked[2_000:]) / 2_000
    print(f"\nIn one batch, without a data frame for each query, PISA takes {1000 * each:.2f} ms.")


def other_queries() -> None:
    """The aws folder has few questions, so its pages' titles are asked."""
    from benchmarks.peers.bm25 import Bm25s

    with TemporaryDirectory() as folder:
        with Index.create(small := Path(folder, "small")) as index:
            index.add(papers := records(ABSTRACTS[0])[:5_000], learn=True)
        query_table("5,000 abstracts", small, Bm25s(map(full_text, papers)), titles(2_000))
        with Index.create(aws := Path(folder, "aws")) as index:
            index.index(working_source("aws"))
            pages = [(page.title, page.text) for page in index]
        asked = list(dict.fromkeys(title for title, _ in pages[::10]))[:2_000]
        query_table("the aws folder", aws, Bm25s(map("\n".join, pages)), asked)


def start() -> None:
    imports = sys.executable, "-c", "import numpy, tantivy"
    systems = {
        "import numpy, tantivy": lambda _: quietly(*imports),
        "gistdex search": lambda query: quietly(GISTDEX, "search", LARGE, query),
    }
    pairs = [[seconds(run, query) for run in systems.values()] for query in titles(15)]
    times = np.median(pairs, axis=0)
    rows = ([n, f"{s:.2f}", f"{s / times[0]:.2f}"] for n, s in zip(systems, times, strict=True))
    table(["a new process", "seconds", "ratio"], rows)


def batch() -> None:
    cores, rows = sorted(os.sched_getaffinity(0)), []
    with Index.open(LARGE) as index:
        for k, count in (10, 6_000), (1000, 800):
            asked = dict(enumerate(titles(count)))
            index.run(dict(islice(asked.items(), 50)), k)
            rates = []
            for used in 1, 2:
                os.sched_setaffinity(0, cores[:used])
                rates.append(count / seconds(index.run, asked, k))
            rows.append([k, *(f"{rate:.0f}" for rate in rates), f"{rates[1] / rates[0]:.2f}"])
    table(["hits a query", "queries a second, one core", "two cores", "ratio"], rows)


def minilm_seconds(texts: Sequence[str], sampled: int = 160) -> float:
    """To encode them all, scaled up from a sample."""
    from benchmarks.peers import minilm

    minilm.encode(["The first call loads the model."])
    sample = [texts[i] for i in np.random.default_rng(0).choice(len(texts), sampled, replace=False)]
    return seconds(minilm.encode, sample) * len(texts) / sampled


def dense() -> None:
    hours = minilm_seconds(list(abstracts()), 640) / 3600
    table(["400,000 abstracts", "hours"], [["MiniLM, from a sample", f"{hours:.1f}"]])


def small() -> None:
    def row(name: str) -> list[str]:
        theirs = minilm_seconds([full_text(document) for document in records(corpus_path(name))])
        with TemporaryDirectory() as folder:
            ours = seconds(quietly, GISTDEX, "index", Path(folder, name), corpus_path(name))
        return [name, f"{ours:.1f}", f"{theirs:.0f}", f"{ours / theirs:.3f}"]

    table(["seconds", "gistdex index", "MiniLM, from a sample", "ratio"], map(row, SEVEN))


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (indexing, queries, start, batch, other_queries, small, dense)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
