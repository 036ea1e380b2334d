"""Damage each kind of file at random, and see that an index never crashes or answers wrongly.

python -m benchmarks.store.damage [--trials 2000] [--only KIND...]

A trial flips a bit, zeroes 4 kB or truncates the file. In half of the trials the index is already
open and has answered, and in half of them the derived files are mapped, as large ones are.
"""

import argparse
import faulthandler
import gc
import logging
import multiprocessing
import random
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks.report import table
from benchmarks.store.writes import Material, furnish
from gistdex import GistdexError, Index
from gistdex.store import derived

KINDS = {
    "segment": "derived/*.segment",
    "vectors": "derived/*.vectors",
    "model": "derived/model-*",
    "commit": "derived/last-commit",
    "cache": "cache/*",
    "database": "store.sqlite",
    "log": "store.sqlite-wal",
    "clicks": "clicks.sqlite",
}
"""The first five are derived. The others are SQLite's, which has no checksums of its values."""
OUTCOMES = "right", "error", "wrong, and check finds it", "wrong", "crash"

_FORK = multiprocessing.get_context("fork")
_MOST_CPU_SECONDS, _MOST_SECONDS = 10, 300
"""For one trial."""


def isolated(trial: Callable[[int], str], numbers: range) -> Iterator[str]:
    """The outcomes of trials that run in a child. One that raises, hangs or dies is a "crash"."""

    def work(numbers: range, parent: Connection) -> None:
        gc.freeze()  # A collection would copy all of the parent's memory.
        faulthandler.enable(sys.__stderr__)
        faulthandler.register(signal.SIGPROF, sys.__stderr__, chain=True)
        for number in numbers:
            signal.setitimer(signal.ITIMER_PROF, _MOST_CPU_SECONDS)
            parent.send(trial(number))

    while numbers:
        ours, theirs = _FORK.Pipe(duplex=False)
        (child := _FORK.Process(target=work, args=(numbers, theirs))).start()
        theirs.close()
        with ours, suppress(EOFError):
            while ours.poll(_MOST_SECONDS):
                yield ours.recv()
                numbers = numbers[1:]
        child.kill()
        child.join()
        if numbers:
            print(f"trial {numbers[0]} ended with status {child.exitcode}", file=sys.stderr)
            yield "crash"
            numbers = numbers[1:]


def answers(index: Index, kind: str) -> list[Any]:
    found = [
        index.search("kabar lobar", 20, facets=["topic"]),
        index.search('"nubar kadar" OR mib*', 20, syntax=True, where="year > 2003"),
        index.search("kabox", 5, sort="year"),
    ]
    if kind == "clicks":
        found.append(index.search("kabar", 20, boost={"clicks": 1}))
    if kind == "cache":
        return list(index.classify())
    return [([(hit.score, hit.document) for hit in hits], hits.facets) for hits in found]


def harm(path: Path, rng: random.Random) -> None:
    """In place, so that whoever has the file open sees it."""
    with path.open("r+b") as file:
        content = file.read()
        # Most of a small database is the unused room of its pages.
        place = rng.randrange(len(content))
        while rng.random() < 0.9 and not any(content[place : place + 16]):
            place = rng.randrange(len(content))
        file.seek(place)
        if (chance := rng.random()) < 0.5:
            file.write(bytes([content[place] ^ 1 << rng.randrange(8)]))
        elif chance < 0.7:
            file.write(bytes(len(content[place : place + 4096])))
        else:
            file.truncate()


class Trials:
    def __init__(self, folder: Path, seed: int = 0) -> None:
        self._folder, self._seed = folder, seed
        material = Material(folder, 120, random.Random(seed))
        with Index.create(folder / "sound") as index:
            furnish(index, material, {"steps": 2, "dimensions": 32})
            index.add(material.records(range(120, 125)))
            for n in range(4, 100, 4):
                index.record_click("kabar", str(n), 2)
            self._wanted = {kind: answers(index, kind) for kind in KINDS}
            shutil.copytree(folder / "sound", folder / "with a log")

    def run(self, kind: str, numbers: range) -> Counter[str]:
        return Counter(isolated(lambda number: self._trial(kind, number), numbers))

    def _trial(self, kind: str, number: int) -> str:
        rng = random.Random(f"{self._seed} {kind} {number}")
        shutil.rmtree(path := self._folder / "damaged", ignore_errors=True)
        shutil.copytree(self._folder / ("with a log" if kind == "log" else "sound"), path)
        derived._LARGE = rng.choice([0, 1 << 30])
        with ExitStack() as stack:
            index = stack.enter_context(Index.open(path)) if rng.random() < 0.5 else None
            if index is not None:
                answers(index, kind)
            harm(rng.choice(sorted(path.glob(KINDS[kind]))), rng)
            try:
                if index is None:
                    index = stack.enter_context(Index.open(path))
                if answers(index, kind) == self._wanted[kind]:
                    return "right"
            except GistdexError:
                return "error"
            except Exception:
                traceback.print_exc(-3)
                return "crash"
            with suppress(GistdexError):
                if not index.check():
                    return "wrong"
            return "wrong, and check finds it"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000, help="for each kind of file")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), options.seed)
        counts = ((kind, trials.run(kind, range(options.trials))) for kind in options.only)
        rows = ([f"`{KINDS[kind]}`", *(own[o] for o in OUTCOMES)] for kind, own in counts)
        table(["File", *map(str.capitalize, OUTCOMES)], rows)


if __name__ == "__main__":
    main()
