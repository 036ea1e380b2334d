"""How fast `filter` reads abstracts against 1,000 watches, beside `index --no-learn`.

python -m benchmarks.tasks.watch_speed [INDEX]

The watches are titles of other abstracts. INDEX, which is copied, saves learning on 40,000.
"""

import gzip
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.data import ABSTRACTS
from benchmarks.report import table
from gistdex import Index

WATCHES, INDEXED, STREAMS = 1_000, 40_000, (25_000, 100_000)


def lines(path: Path, count: int) -> list[bytes]:
    with gzip.open(path) as file:
        return list(islice(file, count))


def run(*arguments: object) -> tuple[float, float]:
    """The command's seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "gistdex", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def prepare(folder: Path, learned: str | None) -> None:
    if learned:
        shutil.copytree(learned, folder / "watched")
    with Index.create(folder / "watched", exist_ok=True) as index:
        if not learned:
            index.add(map(orjson.loads, lines(ABSTRACTS[0], INDEXED)))
            index.learn()
        titles = [orjson.loads(line)["title"] for line in lines(ABSTRACTS[1], WATCHES)]
        start = time.perf_counter()
        index.add_watches({str(i): title for i, title in enumerate(titles)})
        print(f"{WATCHES:,} watches calibrated in {time.perf_counter() - start:.0f} s")
    for size in STREAMS:
        (folder / f"{size}.jsonl").write_bytes(b"".join(lines(ABSTRACTS[2], size)))


def main(learned: str | None = None) -> None:
    with TemporaryDirectory() as name:
        # A child's peak memory starts at its parent's, so the parent must stay small.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(prepare, folder := Path(name), learned).result()
        rows = []
        for size in STREAMS:
            stream = folder / f"{size}.jsonl"
            for label, arguments in {
                "`index --no-learn`": ["index", folder / str(size), stream, "--no-learn"],
                "`filter`": ["filter", folder / "watched", stream, "--json"],
            }.items():
                seconds, peak = run(*arguments)
                rows.append([label, f"{size:,}", f"{size / seconds:,.0f}", f"{peak:.0f}"])
        table(["", "Documents", "A second", "Peak MB"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
