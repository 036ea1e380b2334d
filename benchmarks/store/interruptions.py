"""Interrupt a writer at random moments, and see that the index loses nothing.

python -m benchmarks.store.interruptions [--trials 200] [--by kill|ctrl-c|full-disk]
"""

import argparse
import json
import multiprocessing
import os
import random
import resource
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.report import table
from gistdex import GistdexError, Index

OPERATIONS = ("index", "delete", "learn", "compact")
ENDINGS = ("interrupted", "refused", "acknowledged")
SIGNALS = {"kill": signal.SIGKILL, "ctrl-c": signal.SIGINT}

# Each writer is forked from a process that has done the importing, and nothing else.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        "gistdex.index",
        "gistdex.indexing.repair",
        "gistdex.models.gist.training",
        "gistdex.tasks.after_learn",
        "filelock",
    ]
)
_WORDS = [f"{a}{b}{c}" for a in ("ka", "lo", "mi", "nu") for b in "bdgprt" for c in ("ar", "ox")]


class Trials:
    """One index that is interrupted again and again, beside a dictionary of what it must hold."""

    def __init__(self, folder: Path, seed: int, size: int = 400) -> None:
        self._random = random.Random(seed)
        self._path, self._source = folder / "index.gdx", folder / "batch.jsonl"
        self._size = size
        self._seconds: dict[str, float] = {}
        self._held = self._new_texts(range(size))
        with Index.create(self._path) as index:
            index.add({"id": id, "text": text} for id, text in self._held.items())
            index.learn(settings={"steps": 5})

    def run(self, operation: str, by: str | None) -> str:
        """Interrupts one operation, checks the index, and says how the operation ended."""
        if by in SIGNALS and operation not in self._seconds:
            self.run(operation, None)
        argument, intended = self._plan(operation)
        room = int(2 ** self._random.uniform(15, 20.5)) if by == "full-disk" else None
        ours, theirs = _PROCESSES.Pipe()
        writer = _PROCESSES.Process(
            target=_write, args=(self._path, operation, argument, room, theirs)
        )
        writer.start()
        theirs.close()
        ours.recv()
        started = time.perf_counter()
        if by in SIGNALS:
            time.sleep(self._random.uniform(0, self._seconds[operation]))
            os.kill(writer.pid, SIGNALS[by])
        try:
            ending = ours.recv()
        except (EOFError, ConnectionError):
            ending = "interrupted"
        if by is None:
            self._seconds[operation] = time.perf_counter() - started
        elif by in SIGNALS:  # However the speed drifts, some signals must fall on the very end.
            self._seconds[operation] *= 0.8 if ending == "acknowledged" else 1.08
        ours.close()
        writer.join()
        assert ending in ENDINGS, ending
        self._verify([intended] if ending == "acknowledged" else [intended, self._held])
        return ending

    def _plan(self, operation: str) -> tuple[object, dict[str, str]]:
        """The operation's argument, and what the index holds if it completes."""
        if operation == "index":
            texts = self._new_texts(self._random.sample(range(2 * self._size), self._size // 2))
            lines = (json.dumps({"id": id, "text": text}) for id, text in texts.items())
            self._source.write_text("\n".join(lines))
            return self._source, self._held | texts
        if operation == "delete":
            ids = set(self._random.sample(sorted(self._held), len(self._held) // 8))
            return ids, {id: text for id, text in self._held.items() if id not in ids}
        return None, self._held

    def _new_texts(self, numbers) -> dict[str, str]:
        """Each text opens with a word that no other has."""
        return {
            str(number): " ".join(
                [f"x{self._random.getrandbits(48):x}", *self._random.choices(_WORDS, k=30)]
            )
            for number in numbers
        }

    def _verify(self, allowed: list[dict[str, str]]) -> None:
        with Index.open(self._path) as index:
            assert index.check() == [], index.check()
            self._held = {document.id: document.text for document in index.export()}
            assert self._held in allowed, "a batch is lost, or half there"
            for id in self._random.sample(sorted(self._held), 5):
                assert index.search(self._held[id].split()[0], k=1)[0].id == id


def _write(path: Path, operation: str, argument: object, room: int | None, parent) -> None:
    """Tells the parent when the operation starts and how it ended, then waits to be let go."""
    try:
        with Index.open(path) as index:
            if operation == "learn":
                index.learn()  # so that the interruption does not fall on the loading of code
            if room:  # Past this size, writes to any file fail as they do on a full disk.
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            parent.send("started")
            try:
                getattr(index, operation)(*filter(None, [argument]))
                parent.send("acknowledged")
            except GistdexError as error:
                parent.send("refused" if room else repr(error))
            except Exception as error:
                parent.send(repr(error))
        parent.poll(60)
    except KeyboardInterrupt:
        pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--by", choices=[*SIGNALS, "full-disk"], default="kill")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), options.seed, size=2_000)
        operations = (OPERATIONS[trial % len(OPERATIONS)] for trial in range(options.trials))
        endings = Counter((name, trials.run(name, options.by)) for name in operations)
    rows = ([name, *(endings[name, ending] for ending in ENDINGS)] for name in OPERATIONS)
    table(["Operation", *map(str.capitalize, ENDINGS)], rows)
    print("\nEvery time the index opened, passed its check, and held each acknowledged batch.")


if __name__ == "__main__":
    main()
