"""The time of one command: a search of an index, and of a plain folder with and without a cache.

python -m benchmarks.performance.startup CLONE --release COMMAND

CLONE is a clone of pallets/click, and COMMAND is the `gistdex` of version 0.1. The commands take
turns, and each has run once before, so that compiled code and the files are in their caches.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.report import table

COMMIT, QUERY = "051d57cef4ce", "prompt for a hidden password"
COLD_RUNS, WARM_RUNS = 3, 15
GISTDEX = sys.executable, "-m", "gistdex"


def main(clone: Path, release: str, scratch: Path) -> None:
    folder, cache, times = scratch / "click", scratch / "cache", defaultdict(list)
    subprocess.run(["git", "clone", "-q", "--no-checkout", clone, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "-q", COMMIT], check=True)
    ours = os.environ | {"XDG_CACHE_HOME": str(cache)}
    ours.pop("PYTHONDONTWRITEBYTECODE", None)
    theirs = {name: value for name, value in ours.items() if name != "PYTHONPATH"}

    def run(name: str, *commands: list, env: dict[str, str] = ours) -> None:
        started = time.perf_counter()
        for command in commands:
            subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
        times[name].append(time.perf_counter() - started)

    for number in range(COLD_RUNS + 1):
        old = scratch / f"{number}.gdx"
        commands = [release, "index", old, "."], [release, "search", old, QUERY]
        run("0.1: index and search", *commands, env=theirs)
        shutil.rmtree(cache, ignore_errors=True)
        run("a folder, with nothing cached", [*GISTDEX, "search", ".", QUERY])
    [index] = cache.glob("gistdex/folders/*")
    for _ in range(WARM_RUNS + 1):
        run("a folder, with nothing changed", [*GISTDEX, "search", ".", QUERY])
        run("an index", [*GISTDEX, "search", index, QUERY])
        run("import numpy", [sys.executable, "-c", "import numpy"])

    ms = {name: 1000 * median(own[1:]) for name, own in times.items()}
    pairs = [
        ("a folder, with nothing cached", "0.1: index and search"),
        ("a folder, with nothing changed", "an index"),
        ("an index", "import numpy"),
    ]
    rows = [[a, f"{ms[a]:,.0f}", b, f"{ms[b]:,.0f}", f"{ms[a] / ms[b]:.2f}"] for a, b in pairs]
    table(["search of", "ms", "against", "ms", "ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("--release", required=True, metavar="COMMAND")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(arguments.clone.resolve(), arguments.release, Path(scratch))
