"""Time and memory, as ratios to bm25s's in the same run. Keep the machine quiet.

python -m benchmarks.performance.speed [indexing|queries|other_queries|stages|threads|start]

`indexing` leaves an index of the 400,000 abstracts in the cache, which the other parts use, as does
`benchmarks.performance.sizes`.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
import psutil

from benchmarks.data import ABSTRACTS, CACHE, full_text, records, working_source
from benchmarks.report import table
from gistdex import Index
from gistdex.query.options import Ranking
from gistdex.search.searcher import Searcher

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
    costs = {
        "bm25s": cost(sys.executable, "-m", "benchmarks.peers.bm25", *ABSTRACTS),
        "gistdex": cost(GISTDEX, "index", LARGE, *ABSTRACTS),
    }
    unit = costs["bm25s"][0]
    rows = ([n, f"{s:.1f}", f"{s / unit:.2f}", f"{b / 1e9:.2f}"] for n, (s, b) in costs.items())
    table(["400,000 abstracts", "seconds", "x bm25s", "peak GB"], rows)


def timings(systems: dict[str, Callable[[str], object]], asked: Sequence[str]) -> dict[str, list]:
    """Systems take turns, a hundred queries each. No system sees a query twice."""
    times: dict[str, list[float]] = {name: [] for name in systems}
    for start in range(0, len(asked), 100):
        for name, search in systems.items():
            times[name] += [seconds(search, query) for query in asked[start : start + 100]]
    return {name: own[len(own) // 4 :] for name, own in times.items()}


def query_table(title: str, path: Path, bm25: "Bm25s", asked: Sequence[str]) -> None:
    with Index.open(path) as bare, Index.open(path) as full, Index.open(path) as plain:
        systems = {
            "bm25s": lambda query: bm25.top(query, 10),
            "gistdex, keyword": lambda query: plain.search(query, mode="keyword"),
            "gistdex, hybrid": bare.search,
            "gistdex, hybrid with snippets": lambda q: [hit.snippet for hit in full.search(q)],
        }
        found = {n: np.percentile(t, [50, 99]) for n, t in timings(systems, asked).items()}
    rows = (
        [name, f"{1000 * usual:.2f}", f"{usual / found['bm25s'][0]:.2f}", f"{1000 * slow:.1f}"]
        for name, (usual, slow) in found.items()
    )
    table([f"top 10 of {title}", "median ms", "x bm25s", "99th percentile"], rows)


def queries() -> None:
    from benchmarks.peers.bm25 import Bm25s

    bm25 = Bm25s(abstracts(), CACHE / "abstracts.bm25s")
    query_table("400,000 abstracts", LARGE, bm25, titles(4_000))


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


def stages() -> None:
    """A hybrid search, step by step as `Searcher.search` takes it."""

    def laps(query: str) -> list[float]:
        def search(reader):
            searcher = Searcher(reader, Ranking())
            moments.append(time.perf_counter())
            prepared = searcher._prepare(query)
            moments.append(time.perf_counter())
            paged = searcher._rank(prepared)
            moments.append(time.perf_counter())
            return searcher._results(prepared, paged, 10, 0)

        moments = [time.perf_counter()]
        hits = index._ask(search)
        moments.append(time.perf_counter())
        assert all(hit.snippet is not None for hit in hits)
        return np.diff([*moments, time.perf_counter()])

    with Index.open(LARGE) as index:
        times = np.median([laps(query) for query in titles(2_000)][500:], axis=0)
    names = "snapshot", "query to plan", "candidates and scores", "the page", "ten snippets"
    table(
        ["stage", "median ms"], ([n, f"{1000 * t:.2f}"] for n, t in zip(names, times, strict=True))
    )


def threads() -> None:
    """One thread and two take turns, each time with new queries."""

    def answer(queries: Sequence[str]) -> None:
        for query in queries:
            index.search(query)

    asked, rates = iter(np.reshape(titles(12_000), (-1, 1_000)).tolist()), {1: [], 2: []}
    with Index.open(LARGE) as index, ThreadPoolExecutor(2) as pool:
        for queries, count in zip(asked, [1, 2] * 6, strict=True):
            shares = [queries[start::count] for start in range(count)]
            rates[count].append(len(queries) / seconds(lambda s: list(pool.map(answer, s)), shares))
    one, two = (np.median(own[1:]) for own in rates.values())
    table(
        ["threads", "searches a second", "ratio"],
        [[1, f"{one:.0f}", 1], [2, f"{two:.0f}", f"{two / one:.2f}"]],
    )


def start() -> None:
    systems = {
        "import numpy": lambda _: quietly(sys.executable, "-c", "import numpy"),
        "gistdex search": lambda query: quietly(GISTDEX, "search", LARGE, query),
    }
    pairs = [[seconds(run, query) for run in systems.values()] for query in titles(21)]
    times = np.median(pairs, axis=0)
    rows = ([n, f"{s:.3f}", f"{s / times[0]:.2f}"] for n, s in zip(systems, times, strict=True))
    table(["a new process", "seconds", "ratio"], rows)


if __name__ == "__main__":
    parts = {p.__name__: p for p in (indexing, queries, other_queries, stages, threads, start)}
    for name in sys.argv[1:] or parts:
        parts[name]()
