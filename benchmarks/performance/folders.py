"""Reading a folder of Markdown beside reading its export, and how soon a change can be found.

python -m benchmarks.performance.folders
"""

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

FILES, CHANGES = 10_000, 5


def reading(scratch: Path) -> None:
    folder = seconds(quietly, GISTDEX, "index", scratch / "a", working_source("aws"), "--no-learn")
    with (export := scratch / "export.jsonl").open("w") as file:
        subprocess.run([GISTDEX, "export", scratch / "a"], stdout=file, check=True)
    rows = seconds(quietly, GISTDEX, "index", scratch / "b", export, "--no-learn")
    row = [f"{folder:.1f}", f"{rows:.1f}", f"{folder / rows:.2f}"]
    table(["the aws folder, seconds", "its export", "ratio"], [row])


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
        following(Path(folder))
