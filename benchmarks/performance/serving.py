"""The server on the 400,000 abstracts: one request's cost, and 16 clients beside a writer.

python -m benchmarks.performance.serving [latency] [load]

`load` works on a copy, and fails if a request fails or an acknowledged write is lost.
"""

import http.client
import itertools
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from urllib.parse import urlencode

import numpy as np

from benchmarks.data import ABSTRACTS, records
from benchmarks.performance.speed import LARGE, titles
from benchmarks.report import table
from gistdex import Index

CLIENTS = 16
WARM_SECONDS, CALM_SECONDS, SECONDS = 2, 10, 60
WARM_UP, TIMED = 250, 750
BATCH, PAUSE_SECONDS = 10, 0.5
QUERY_WORDS = 5


class Client:
    """One connection that is kept open. It is light, since it shares the server's cores."""

    def __init__(self, port: int) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def call(self, method: str, path: str, body: object = None) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, content, {"content-type": "application/json"})
        response = self._connection.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {response.status} {answer!r}")
        return answer

    def search(self, query: str) -> bytes:
        return self.call("GET", f"/api/search?{urlencode({'q': query, 'plain': 'true'})}")


@contextmanager
def served(path: Path) -> Iterator[int]:
    """The server is killed at the end, so that only what it had made durable is left."""
    command = [sys.executable, "-m", "gistdex", "serve", str(path), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            if not (address := re.search(r":(\d+)/", line := server.stderr.readline())):
                raise RuntimeError(line)
            Thread(target=sys.stderr.writelines, args=[server.stderr], daemon=True).start()
            yield int(address[1])
        finally:
            server.kill()


def milliseconds(action: Callable[[str], object], query: str) -> float:
    start = time.perf_counter()
    action(query)
    return 1000 * (time.perf_counter() - start)


def latency() -> None:
    """Each way gets queries of its own, in turn, so that none finds another's in a cache."""
    queries = typed_queries()
    with Index.open(LARGE, read_only=True) as index, served(LARGE) as port:
        ways = {
            "`Index.search`": index.search,
            "`Index.search`, reading each snippet": lambda q: [h.snippet for h in index.search(q)],
            "`GET /api/search`": Client(port).search,
        }
        times = [
            [milliseconds(way, next(queries)) for way in ways.values()]
            for _ in range(WARM_UP + TIMED)
        ]
    medians = np.median(times[WARM_UP:], axis=0)
    rows = zip(ways, medians, medians / medians[0], strict=True)
    table(
        ["One client, no writer", "Median", "Ratio"],
        [(name, f"{median:.1f} ms", f"{ratio:.2f}") for name, median, ratio in rows],
    )


def under_load(port: int, queries: Iterator[str], meanwhile: Callable[[], object]) -> list[str]:
    """Clients search as fast as they can until `meanwhile` returns."""
    running = True

    def keep_searching() -> list[float]:
        client, times = Client(port), []
        while running:
            times.append(milliseconds(client.search, next(queries)))
        return times

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(keep_searching) for _ in range(CLIENTS)]
        try:
            meanwhile()
        finally:
            running = False
    seconds = time.perf_counter() - start
    times = np.concatenate([client.result() for client in clients])
    latencies = (f"{ms:.0f} ms" for ms in np.percentile(times, [50, 99]))
    return [f"{seconds:.0f} s", f"{len(times):,}", f"{len(times) / seconds:.0f}", *latencies]


def write_and_learn(port: int, abstracts: list[dict], acknowledged: list[str]) -> None:
    """For a minute, and then until the new model is in use."""
    client, end = Client(port), time.perf_counter() + SECONDS
    job = json.loads(client.call("POST", "/api/learn"))
    fresh = (
        {"id": f"added{n}x", "title": f"added{n}x", "text": abstract["text"], "serial": n}
        for n, abstract in enumerate(itertools.cycle(abstracts))
    )
    while job["running"] or time.perf_counter() < end:
        batch = list(itertools.islice(fresh, BATCH))
        client.call("POST", "/api/documents", batch)
        acknowledged += (document["id"] for document in batch)
        time.sleep(PAUSE_SECONDS)
        job = json.loads(client.call("GET", "/api/jobs"))["learn"]
    if job["error"]:
        raise RuntimeError(job["error"])


def lost_among(ids: list[str], index: Index) -> set[str]:
    """A document is kept if its own word finds it, and if it has a code."""
    by_word = {hit.id for id in ids for hit in index.search(id, mode="keyword", alter=False)}
    by_code = index.search("physics", 2 * len(ids), mode="semantic", where="serial >= 0")
    return set(ids) - (by_word & {hit.id for hit in by_code})


def typed_queries() -> Iterator[str]:
    """The first words of titles, since people type less than a whole one."""
    return itertools.cycle([" ".join(title.split()[:QUERY_WORDS]) for title in titles(50_000)])


def load() -> None:
    queries, abstracts, acknowledged = typed_queries(), records(ABSTRACTS[0])[:5_000], []
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(LARGE, Path(folder, LARGE.name))
        with served(path) as port:
            under_load(port, queries, lambda: time.sleep(WARM_SECONDS))
            calm = under_load(port, queries, lambda: time.sleep(CALM_SECONDS))
            busy = under_load(port, queries, lambda: write_and_learn(port, abstracts, acknowledged))
        table(
            [f"{CLIENTS} clients", "Time", "Searches", "A second", "p50", "p99"],
            [["no writer", *calm], ["while adding and learning", *busy]],
        )
        with Index.open(path) as index:
            lost = lost_among(acknowledged, index)
    print(f"\nNo request failed. Lost: {len(lost)} of {len(acknowledged):,} added documents.")
    if lost:
        sys.exit(1)


if __name__ == "__main__":
    if not LARGE.exists():
        with Index.create(LARGE) as large:
            large.index(*ABSTRACTS)
    for part in sys.argv[1:] or ["latency", "load"]:
        {"latency": latency, "load": load}[part]()
