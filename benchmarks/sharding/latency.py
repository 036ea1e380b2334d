"""A search of four shards on two Dask workers, beside the same search by another version.

python -m benchmarks.sharding.latency OTHER_CHECKOUT [DOCUMENTS]

Each version builds its own index and has its own cluster. They take turns at each query.
"""

import gzip
import json
import logging
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import ABSTRACTS
from benchmarks.report import table

SHARDS, WORKERS, WARM_UP, QUERIES = 4, 2, 30, 300


def abstracts(count: int) -> list[dict]:
    lines = chain.from_iterable(map(gzip.open, ABSTRACTS))
    return [json.loads(line) for line in islice(lines, count)]


def serve(folder: str, documents: int) -> None:
    """For each query on standard input, print its seconds on Dask, and then in this process."""
    from distributed import LocalCluster

    from gistdex import Index

    with Index.create(folder, shards=SHARDS, exist_ok=True) as here:
        if not len(here):
            here.add(abstracts(documents))
            here.learn()
        loopback = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
        options = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
        with (
            LocalCluster(n_workers=WORKERS, **loopback, **options) as cluster,
            Index.open(folder, scheduler=cluster.scheduler_address) as there,
        ):
            for line in sys.stdin:
                seconds = []
                for index in there, here:
                    start = time.perf_counter()
                    index.search(json.loads(line))
                    seconds.append(time.perf_counter() - start)
                print(json.dumps(seconds), flush=True)


def timed(server: subprocess.Popen, query: str) -> list[float]:
    print(json.dumps(query), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())


def compare(other: Path, documents: int, folder: str) -> None:
    checkouts = {"the other version": other, "this version": Path(__file__).parents[2]}
    titles = [record["title"] for record in abstracts(WARM_UP + QUERIES)]
    with ExitStack() as stack:
        servers = []
        for number, checkout in enumerate(checkouts.values()):
            command = [sys.executable, "-m", __spec__.name, "serve", f"{folder}/{number}"]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
            server = subprocess.Popen([*command, str(documents)], env=environment, **pipes)
            servers.append(stack.enter_context(server))
            timed(server, "ready")
        seconds = np.array([[timed(server, title) for server in servers] for title in titles])
    median, high = 1e3 * np.percentile(seconds[WARM_UP:], [50, 95], axis=0)
    table(
        [
            f"{documents:,} abstracts",
            "On Dask, median",
            "95th percentile",
            "In one process, median",
        ],
        [
            (name, *(f"{ms:.1f} ms" for ms in (median[i, 0], high[i, 0], median[i, 1])))
            for i, name in enumerate(checkouts)
        ],
    )
    print(f"\nOn Dask, this version takes {median[1, 0] / median[0, 0]:.2f} of the other's time.")


def main(first: str, *others: str) -> None:
    if first == "serve":
        serve(others[0], int(others[1]))
        return
    with TemporaryDirectory() as folder:
        compare(Path(first), int(others[0]) if others else 400_000, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
