"""The server with 16 clients on its own cores: its rate, and the same while it learns and writes.

python -m benchmarks.performance.serving [INDEX] [--seconds N]

INDEX has the 400,000 abstracts, and is not changed. A search is a full one: hybrid, with snippets,
highlights and its total. The last column is one over the rate, as a multiple of bm25s's median time
for the same queries. The run fails if a request fails or an acknowledged write is lost.
"""

import argparse
import itertools
import re
import selectors
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Thread
from urllib.parse import quote_plus

import httpx
import numpy as np

from benchmarks.data import ABSTRACTS, CACHE, records
from benchmarks.performance.speed import LARGE, abstracts, seconds
from benchmarks.report import table
from gistdex import Index

CLIENTS = 16
WARM_SECONDS, CALM_SECONDS = 3, 6
BATCH, PAUSE_SECONDS = 10, 0.5
QUERY_WORDS, PEER_QUERIES = 5, 1_000
_LENGTH = re.compile(rb"content-length: (\d+)\r\n(?:.+\r\n)*\r\n")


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


def under_load(port: int, queries: Iterator[str], is_over: Callable[[], bool]) -> list[float]:
    """Searches a second, and the median and 99th percentile of their milliseconds.

    Each client has a connection, and asks again as soon as it is answered. One thread with bare
    sockets plays them all, since whatever the clients use is taken from the server's cores.
    """
    times, start = [], time.perf_counter()
    with ExitStack() as stack, selectors.DefaultSelector() as waiting:

        def ask(client: socket.socket) -> None:
            query = f"plain=true&q={quote_plus(next(queries))}"
            waiting.modify(client, selectors.EVENT_READ, (time.perf_counter(), bytearray()))
            client.sendall(f"GET /api/search?{query} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode())

        for _ in range(CLIENTS):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            waiting.register(client, selectors.EVENT_READ)
            ask(client)
        while waiting.get_map():
            for (client, _, _, (asked, answer)), _ in waiting.select():
                answer += (part := client.recv(1 << 16))
                if not part or not b"HTTP/1.1 200".startswith(answer[:12]):
                    raise RuntimeError(f"a search failed: {bytes(answer)!r}")
                if (head := _LENGTH.search(answer)) and len(answer) >= head.end() + int(head[1]):
                    times.append(1000 * (time.perf_counter() - asked))
                    waiting.unregister(client) if is_over() else ask(client)
    return [len(times) / (time.perf_counter() - start), *np.percentile(times, [50, 99])]


def after(duration: float) -> Callable[[], bool]:
    end = time.perf_counter() + duration
    return lambda: time.perf_counter() > end


def write_and_learn(port: int, papers: list[dict], most_seconds: float) -> tuple[list[str], bool]:
    """Until the new model is in use. Gives the acknowledged ids, and whether it came in time."""
    is_late, acknowledged = after(most_seconds), []
    fresh = (
        {"id": f"added{n}x", "title": f"added{n}x", "text": paper["text"], "serial": n}
        for n, paper in enumerate(itertools.cycle(papers))
    )
    with httpx.Client(
        base_url=f"http://127.0.0.1:{port}/api/", timeout=120, trust_env=False
    ) as api:
        job = api.post("learn").raise_for_status().json()
        while job["running"] and not is_late():
            batch = list(itertools.islice(fresh, BATCH))
            api.post("documents", json=batch).raise_for_status()
            acknowledged += (document["id"] for document in batch)
            time.sleep(PAUSE_SECONDS)
            job = api.get("jobs").raise_for_status().json()["learn"]
    if job["error"]:
        raise RuntimeError(job["error"])
    return acknowledged, not job["running"]


def lost_among(ids: list[str], index: Index) -> set[str]:
    """A document is kept if its own word finds it, and if it has a code."""
    by_word = {hit.id for id in ids for hit in index.search(id, mode="keyword", alter=False)}
    by_code = index.search("physics", 2 * len(ids), mode="semantic", where="serial >= 0")
    return set(ids) - (by_word & {hit.id for hit in by_code})


def peer_milliseconds(queries: dict[str, list[str]]) -> dict[str, float]:
    """bm25s's median for the top 10. Its index is built once, and kept in the cache."""
    from benchmarks.peers.bm25 import Bm25s

    peer = Bm25s(abstracts(), CACHE / "abstracts.bm25s")
    return {
        kind: 1000 * np.median([seconds(peer.top, query, 10) for query in own[:PEER_QUERIES]])
        for kind, own in queries.items()
    }


def main(source: Path, most_seconds: float, with_peer: bool) -> None:
    papers = records(ABSTRACTS[1])
    titles = [paper["title"] for paper in papers]
    typed = [" ".join(title.split()[:QUERY_WORDS]) for title in titles[50_000:]]
    queries = {"whole titles": titles[:50_000], f"{QUERY_WORDS} words of a title": typed}
    peer = peer_milliseconds(queries) if with_peer else dict.fromkeys(queries, np.nan)
    rows = []

    def measure(name: str, kind: str, is_over: Callable[[], bool]) -> None:
        rate, usual, slow = under_load(port, streams[kind], is_over)
        ratio = f"{1000 / rate / peer[kind]:.1f}"
        rows.append(
            [name, f"{rate:.0f}", f"{usual:.0f}", f"{slow:.0f}", f"{peer[kind]:.2f}", ratio]
        )

    streams = {kind: itertools.cycle(own) for kind, own in queries.items()}
    with tempfile.TemporaryDirectory() as folder:
        path = shutil.copytree(source, Path(folder, "copy.gdx"))
        with served(path) as port, ThreadPoolExecutor(1) as pool:
            under_load(port, streams["whole titles"], after(WARM_SECONDS))
            for kind in queries:
                measure(kind, kind, after(CALM_SECONDS))
            writing = pool.submit(write_and_learn, port, papers, most_seconds)
            measure("the same, while adding and learning", kind, writing.done)
            acknowledged, has_learned = writing.result()
        header = (
            f"{CLIENTS} clients",
            "a second",
            "p50 ms",
            "p99 ms",
            "bm25s ms",
            "x bm25s",
        )
        table(header, rows)
        with Index.open(path) as index:
            lost = lost_among(acknowledged, index)
    ending = "after it had learned" if has_learned else "while it was still learning"
    print(f"\nNo request failed. The server was killed {ending}.")
    print(f"Lost: {len(lost)} of {len(acknowledged):,} added documents.")
    sys.exit(bool(lost))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", nargs="?", type=Path, default=LARGE)
    parser.add_argument("--seconds", type=float, default=60, help="the longest wait for learning")
    parser.add_argument("--no-peer", action="store_true", help="leave bm25s out")
    given = parser.parse_args()
    if not given.index.exists():
        with Index.create(given.index) as large:
            large.index(*ABSTRACTS)
    main(given.index, given.seconds, not given.no_peer)
