"""Interrupt every kind of write at random moments, and see that the index loses nothing.

python -m benchmarks.store.interruptions [--trials 2000] [--by kill|ctrl-c|full-disk] [--shards N]
"""

import argparse
import gc
import logging
import multiprocessing
import os
import random
import resource
import shutil
import signal
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from benchmarks.report import table
from benchmarks.store.writes import (
    EARLIER_INDEXES,
    WRITES,
    Holdings,
    Material,
    Write,
    furnish,
    holdings,
)
from gistdex import GistdexError, Index
from gistdex.store.locks import no_writers
from gistdex.store.store import exists

SIGNALS = {"kill": signal.SIGKILL, "ctrl-c": signal.SIGINT}
OUTCOMES = ("not done", "partly done", "done", "done and acknowledged")
"""A write that has nothing to show, such as `compact` or a migration, counts as done."""

_FORK = multiprocessing.get_context("fork")  # so that each writer starts with its code loaded
_STORED = Path(__file__).parents[2] / "tests/durability/stored"
_UNSPREAD = "the last model has not reached every shard"
_ROUND = 50
"""Trials of one call, before its arguments are chosen anew."""


class Trials:
    """Each write is first made undisturbed, which shows what it must give and how long it takes."""

    def __init__(
        self, folder: Path, seed: int, size: int, shards: int | None = None, **settings: Any
    ) -> None:
        self._rng, self._shards = random.Random(seed), shards
        self._material = Material(folder, size, self._rng)
        self._folder, self._path = folder / "trial", folder / "trial" / "index"
        self._starts = {name: folder / name for name in ("furnished", "nothing", *EARLIER_INDEXES)}
        self._starts["nothing"].mkdir()
        for name in EARLIER_INDEXES:
            shutil.unpack_archive(_STORED / f"{name}.zip", self._starts[name] / "index")
        with Index.create(self._starts["furnished"] / "index", shards=shards) as index:
            furnish(index, self._material, settings)

    def run(self, write: Write, interruptions: Iterable[str]) -> Iterator[str]:
        """Each trial meets what the last one left, until the write is done."""
        call = write.plan(self._material)
        self._reset(write.start)
        before = self._holdings()
        with self._open() as index:
            call(index)
        after = self._holdings()
        self._reset(write.start)
        seconds = _Writer(self._open, call, None).time(self._path)
        outcome = "done"
        for trial, by in enumerate(interruptions):
            is_spent = outcome.startswith("done") and before != after
            if trial == 0 or is_spent or write.start in EARLIER_INDEXES:  # Verifying migrates it.
                self._reset(write.start)
            room = int(2 ** self._rng.uniform(15, 21)) if by == "full-disk" else None
            writer = _Writer(self._open, call, room)
            if by in SIGNALS:
                # Training is long and writes nothing, so every other signal waits for the lock.
                from_lock = trial % 2 == 1 and writer.wait_for_lock(self._path)
                time.sleep(self._rng.uniform(0, seconds[from_lock]))
                os.kill(writer.pid, SIGNALS[by])
            acknowledged = writer.finish()
            if by in SIGNALS:  # However the speed drifts, some signals must fall on the very end.
                seconds[from_lock] *= 0.85 if acknowledged else 1.04
            yield (outcome := self._verify(before, after, acknowledged))

    def _open(self) -> Index:
        return Index.create(self._path, exist_ok=True, shards=self._shards)

    def _reset(self, start: str) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        shutil.copytree(self._starts[start], self._folder)

    def _holdings(self) -> Holdings:
        with self._open() as index:
            problems = index.check()
            assert not problems or problems[0].startswith(_UNSPREAD), problems
            held = holdings(index, self._path)
            for document in self._rng.sample(list(index), min(len(index), 2)):
                found = index.search(document.text[:200], 200)
                assert document.id in [hit.id for hit in found]
        if exists(copy := self._folder / "backup"):
            with Index.open(copy) as index:
                assert index.check() == []
                held["backup"] = holdings(index, copy)
        return held

    def _verify(self, before: Holdings, after: Holdings, acknowledged: bool) -> str:
        held = self._holdings()
        for part in held.keys() | before.keys() | after.keys():
            allowed = [after.get(part)] if acknowledged else [after.get(part), before.get(part)]
            assert held.get(part) in allowed, f"{part}: a write is lost, or half there"
        if held == after:
            return "done and acknowledged" if acknowledged else "done"
        return "not done" if held == before else "partly done"


class _Writer:
    """A process that opens the index, makes one call, closes it, and waits to be let go."""

    def __init__(
        self, open_index: Callable[[], Index], call: Callable[[Index], object], room: int | None
    ) -> None:
        self._pipe, theirs = _FORK.Pipe()
        self._process = _FORK.Process(target=self._work, args=(open_index, call, room, theirs))
        self._process.start()
        theirs.close()
        self._pipe.recv()
        self.pid = self._process.pid or 0

    def wait_for_lock(self, path: Path) -> bool:
        """False if the call returned, and was never seen to hold the write lock."""
        while not self._pipe.poll(0.001):
            if path.exists():
                with no_writers(path, 0) as quiet:
                    if not quiet:
                        return True
        return False

    def time(self, path: Path) -> dict[bool, float]:
        """The seconds to its end: from its start, and under True from its taking the lock."""
        started = time.perf_counter()
        self.wait_for_lock(path)
        locked = time.perf_counter()
        assert self.finish()
        return {False: time.perf_counter() - started, True: time.perf_counter() - locked}

    def finish(self) -> bool:
        """Whether the call returned."""
        messages = []
        try:
            while (message := self._pipe.recv()) != "ended":
                messages.append(message)
            self._pipe.send("go")
        except (EOFError, ConnectionError):
            pass
        self._pipe.close()
        self._process.join()
        assert messages in ([], ["acknowledged"]), messages
        return bool(messages)

    @staticmethod
    def _work(
        open_index: Callable[[], Index],
        call: Callable[[Index], object],
        room: int | None,
        parent: Connection,
    ) -> None:
        try:
            if room:  # Past this size, writes to any file fail as they do on a full disk.
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            parent.send("started")
            try:
                with open_index() as index:
                    call(index)
                    parent.send("acknowledged")
            except Exception as error:
                if not (room and isinstance(error, GistdexError)):
                    parent.send(repr(error))
            parent.send("ended")
            parent.poll(60)
        finally:
            os._exit(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2_000)
    parser.add_argument("--by", choices=[*SIGNALS, "full-disk"], default="kill")
    parser.add_argument("--shards", type=int)
    parser.add_argument("--documents", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=WRITES, default=list(WRITES), metavar="WRITE")
    options = parser.parse_args()
    logging.disable()
    warnings.filterwarnings("ignore", "the index has no model")
    names = [name for name in options.only if WRITES[name].on_shards or not options.shards]
    each = -(-options.trials // len(names))
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(
            Path(folder), options.seed, options.documents, options.shards, steps=2, dimensions=32
        )

        def row(name: str) -> list[object]:
            found = Counter[str]()
            gc.freeze()  # A collection in a forked writer would copy all of this process's memory.
            while left := min(_ROUND, each - found.total()):
                found.update(trials.run(WRITES[name], [options.by] * left))
            return [name, *(found[outcome] for outcome in OUTCOMES)]

        table(["Write", *map(str.capitalize, OUTCOMES)], map(row, names))
    print(f"\nAll {each * len(names):,} times the index opened, passed its check and lost nothing.")


if __name__ == "__main__":
    main()
