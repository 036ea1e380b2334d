"""Reading a folder, a sync with nothing to do, and how soon a change can be found.

python -m benchmarks.performance.folders
"""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.data import ABSTRACTS, records, working_source
from benchmarks.performance.speed import GISTDEX, quietly, seconds
from benchmarks.report import table
from gistdex import Index

FILES, CHANGES, UNCHANGED_FILES = 10_000, 5, 100_000


def reading(scratch: Path) -> None:
    folder = seconds(quietly, GISTDEX, "index", scratch / "a", working_source("aws"), "--no-learn")
    with (export := scratch / "export.jsonl").open("w") as file:
        subprocess.run([GISTDEX, "export", scratch / "a"], stdout=file, check=True)
    rows = seconds(quietly, GISTDEX, "index", scratch / "b", export, "--no-learn")
    row = [f"{folder:.1f}", f"{rows:.1f}", f"{folder / rows:.2f}"]
    table(["the aws folder, seconds", "its export", "ratio"], [row])


def walk(folder: str) -> None:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                walk(entry.path)
            else:
                entry.stat()


def unchanged(scratch: Path) -> None:
    folder, rows = scratch / "many", []
    for number in range(UNCHANGED_FILES):
        (path := folder / str(number % 1000) / f"{number}.txt").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(f"note {number}")
    (folder / ".gitignore").write_text("".join(f"*.tmp{n}\n/build{n}/\n" for n in range(20)))
    with Index.create(scratch / "d") as index:
        index.index(folder, learn=False)
        for name in "a folder with a .gitignore", "a repository":
            index.index(learn=False)
            runs = [
                (seconds(walk, folder), seconds(lambda: index.index(learn=False))) for _ in range(5)
            ]
            bare, sync = map(median, zip(*runs, strict=True))
            command = seconds(quietly, GISTDEX, "index", scratch / "d", "--no-learn")
            rows.append(
                [name, f"{bare:.2f}", f"{sync:.2f}", f"{sync / bare:.1f}", f"{command / bare:.1f}"]
            )
            quietly("git", "init", folder)
            quietly("git", "-C", folder, "add", "--intent-to-add", ".")
    table(
        [f"{UNCHANGED_FILES:,} files", "walk, seconds", "sync", "ratio", "the command's ratio"],
        rows,
    )


def following(scratch: Path) -> None:
    for number, paper in enumerate(records(ABSTRACTS[0])[:FILES]):
        (path := scratch / "notes" / str(number % 100) / f"{number}.md").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(f"# {paper['title']}\n\n{paper['text']}\n")
    quietly(GISTDEX, "index", scratch / "c", scratch / "notes")
    command = GISTDEX, "index", scratch / "c", scratch / "notes", "--follow"
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as follower,
        Index.open(scratch / "c") as index,
    ):

        def delay(change: Callable[[], object], word: str, ids: list[str]) -> float:
            started = time.perf_counter()
            change()
            while index.matching(word, alter=False) != ids:
                time.sleep(0.01)
            return time.perf_counter() - started

        def delays(number: int) -> list[float]:
            word = "wombat" + "x" * number
            old, new = scratch / "notes/old.md", scratch / "notes/new.md"
            return [
                delay(lambda: old.write_text(word), word, ["notes/old.md"]),
                delay(lambda: old.rename(new), word, ["notes/new.md"]),
                delay(new.unlink, word, []),
            ]

        follower.stdout.readline()
        found = zip(("saved", "renamed", "deleted"), *map(delays, range(CHANGES)), strict=True)
        follower.terminate()
    rows = ([name, f"{median(own):.2f}", f"{max(own):.2f}"] for name, *own in found)
    table([f"a file among {FILES:,}", "median seconds", "longest"], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        reading(Path(folder))
        unchanged(Path(folder))
        following(Path(folder))
