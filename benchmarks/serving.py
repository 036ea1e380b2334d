"""The server under load, on a copy of an index of the 400,000 abstracts.

python -m benchmarks.serving [INDEX]

Without INDEX it builds one. It fails if a request fails or an acknowledged write is lost.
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
from urllib.parse import urlencode

import numpy as np

from benchmarks.data import ABSTRACTS, records
from benchmarks.report import table
from gistdex import Index

CLIENTS, SECONDS, CALM_SECONDS = 16, 60, 10
WARM_UP, TIMED = 100, 500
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
    log = path.with_suffix(".log")
    with log.open("w") as errors, subprocess.Popen(command, stderr=errors) as server:
        try:
            while not (address := re.search(r":(\d+)/", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.1)
            yield int(address[1])
        finally:
            server.kill()


def milliseconds(action: Callable[[str], object], query: str) -> float:
    start = time.perf_counter()
    action(query)
    return 1000 * (time.perf_counter() - start)


def one_at_a_time(path: Path, port: int, queries: Iterator[str]) -> None:
    """Each way gets queries of its own, in turn, so that none finds another's in a cache."""
    with Index.open(path, read_only=True) as index:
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


def main() -> None:
    abstracts = records(ABSTRACTS[0])
    starts = [" ".join(abstract["title"].split()[:QUERY_WORDS]) for abstract in abstracts]
    queries, acknowledged = itertools.cycle(starts), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "abstracts.gdx")
        if sys.argv[1:]:
            shutil.copytree(sys.argv[1], path)
        else:
            with Index.create(path) as index:
                index.index(*ABSTRACTS)
        with served(path) as port:
            one_at_a_time(path, port, queries)
            calm = under_load(port, queries, lambda: time.sleep(CALM_SECONDS))
            busy = under_load(port, queries, lambda: write_and_learn(port, abstracts, acknowledged))
        table(
            [f"{CLIENTS} clients", "Time", "Searches", "A second", "p50", "p99"],
            [["no writer", *calm], ["while adding and learning", *busy]],
        )
        with Index.open(path) as index:
            lost = lost_among(acknowledged, index)
    print(
        f"\nNo request failed. Of {len(acknowledged):,} acknowledged documents, {len(lost)} lost."
    )
    sys.exit(bool(lost))


if __name__ == "__main__":
    main()
