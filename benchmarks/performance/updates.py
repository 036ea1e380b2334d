"""What it costs to keep an index of the abstracts up to date.

python -m benchmarks.performance.updates add SMALL.gdx LARGE.gdx   one document into each
python -m benchmarks.performance.updates again [DOCUMENTS]         `index` twice on the same file
"""

import gzip
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import orjson

from benchmarks.data import ABSTRACTS
from benchmarks.report import table
from gistdex import Index

ADDITIONS = 100


def abstract_lines() -> Iterator[bytes]:
    for path in ABSTRACTS:
        with gzip.open(path) as lines:
            yield from lines


def add(folder: Path, *paths: str) -> None:
    with ExitStack() as stack:
        copies = [shutil.copytree(path, folder / str(i)) for i, path in enumerate(paths)]
        times = {stack.enter_context(Index.open(copy)): [] for copy in copies}
        for line in islice(abstract_lines(), ADDITIONS):
            record = orjson.loads(line)
            record["_id"] += "-again"
            for index, own in times.items():  # in turn, so that noise falls on all alike
                started = time.perf_counter()
                index.add([record])
                own.append(1000 * (time.perf_counter() - started))
        table(
            ["Documents", "Median ms", "Mean ms"],
            (
                [f"{len(index) - ADDITIONS:,}", f"{median(own):.1f}", f"{mean(own):.1f}"]
                for index, own in times.items()
            ),
        )


def again(folder: Path, documents: str = "400000") -> None:
    source = folder / "abstracts.jsonl"
    with source.open("wb") as file:
        file.writelines(islice(abstract_lines(), int(documents)))
    command = [sys.executable, "-m", "gistdex", "index", folder / "index.gdx", source]

    def row(run: str) -> list[str]:
        started = time.perf_counter()
        printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        return [run, printed.strip(), f"{time.perf_counter() - started:.1f}"]

    table(["Run", "Result", "Seconds"], map(row, ("first", "again")))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"add": add, "again": again}[sys.argv[1]](Path(scratch), *sys.argv[2:])
