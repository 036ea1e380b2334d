"""Four shards of the 400,000 abstracts on Dask: build times, memory, sizes and search times."""

import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from distributed import Client, LocalCluster

from benchmarks.data import ABSTRACTS
from benchmarks.report import table
from gistdex import Index

SHARDS, QUERIES = 4, 200


@contextmanager
def cluster(workers: int, pinned: bool = False) -> Iterator[tuple[str, list[psutil.Process]]]:
    """A worker's one Python thread has helpers beside it. `pinned` holds them all to one core."""
    loopback = {"host": "127.0.0.1", "processes": True, "dashboard_address": None}
    options = {"threads_per_worker": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=workers, **loopback, **options) as local, Client(local) as client:
        processes = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
        for core, process in zip(sorted(os.sched_getaffinity(0)), processes, strict=False):
            for thread in process.threads() if pinned else ():
                os.sched_setaffinity(thread.id, {core})
        yield local.scheduler_address, processes


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def build(path: Path, sources: Sequence[Path], workers: int, pinned: bool) -> list[object]:
    """The client is the command, in a process of its own."""
    shutil.rmtree(path, ignore_errors=True)
    with cluster(workers, pinned) as (address, processes):
        options = "--no-learn", "--shards", str(SHARDS), "--scheduler", address
        command = [sys.executable, "-m", "gistdex", "index", path, *sources, *options]
        start, idle, peaks = time.perf_counter(), cpu_seconds(processes), np.zeros(1 + workers)
        client = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while client.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peaks = np.maximum(peaks, [p.memory_info().rss for p in (client, *processes)])
            time.sleep(0.1)
        seconds, cpu = time.perf_counter() - start, cpu_seconds(processes) - idle
    assert client.returncode == 0
    with Index.open(path) as index:
        documents = f"{len(index):,}"
    memory = (f"{peak / 1e6:.0f} MB" for peak in (peaks[0], peaks[1:].max()))
    cores = "one each" if pinned else "shared"
    return [documents, workers, cores, f"{seconds:.1f} s", f"{cpu:.1f} s", *memory]


def builds(path: Path) -> None:
    runs = [(ABSTRACTS[:1], 2, False), (ABSTRACTS, 1, True), (ABSTRACTS, 1, False)]
    table(
        ["Documents", "Workers", "Cores", "Time", "Workers' CPU", "Client's peak", "Worker's peak"],
        (build(path, *run) for run in [*runs, (ABSTRACTS, 2, False)]),
    )


def sizes(path: Path) -> None:
    with cluster(2) as (address, processes), Index.open(path, scheduler=address) as index:
        starts: dict[str, float] = {}
        index.learn(progress=lambda stage, *_: starts.setdefault(stage, cpu_seconds(processes)))
        encoding = cpu_seconds(processes) - starts["Encoding"]
        print(f"\nCPU seconds: {starts['Encoding'] - starts['Learning']:.0f} to learn, ", end="")
        print(f"{encoding:.1f} to encode.")
        info = index.info()
    table(
        ["Part", "MB", "Bytes a document"],
        [(p, f"{n / 1e6:.0f}", f"{n / info['documents']:.0f}") for p, n in info["bytes"].items()],
    )


def searches(path: Path) -> None:
    with Index.open(path) as index:
        titles = [document.title for document in islice(index.export(), QUERIES)]
    with (
        cluster(2) as (address, _),
        Index.open(path) as here,
        Index.open(path, scheduler=address) as there,
        Index.open(path / "shards" / "0000") as alone,
    ):
        ways = {"one of the shards": alone, "all, in one process": here, "all, on Dask": there}
        seconds = np.empty((len(ways), len(titles)))
        for i, title in enumerate(titles):
            for way, index in enumerate(ways.values()):
                start = time.perf_counter()
                index.search(title)
                seconds[way, i] = time.perf_counter() - start
    times = 1e3 * np.percentile(seconds, [50, 95], axis=1).T
    table(
        ["Searched", "Median", "95th percentile"],
        [(way, *(f"{t:.1f} ms" for t in own)) for way, own in zip(ways, times, strict=True)],
    )


def main() -> None:
    with TemporaryDirectory() as folder:
        for part in builds, sizes, searches:
            part(Path(folder, "index"))


if __name__ == "__main__":
    main()
