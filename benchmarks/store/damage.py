"""Flip one bit of a derived file, and see whether `check` finds it and `--repair` mends it.

python -m benchmarks.store.damage [--trials 300]
"""

import argparse
import logging
import random
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from unittest import mock

from benchmarks.report import table
from benchmarks.store.writes import Material, furnish
from gistdex import Index

COLUMNS = ("Flips", "Changed an answer", "Found", "Found with no checksums", "Mended")


def answers(index: Index) -> list[list[tuple[str, float]]]:
    queries = ("kabar", "lobar mibox", '"nubar kadar"', "kabox year:2003")
    return [[(hit.id, hit.score) for hit in index.search(q, 50, syntax=True)] for q in queries]


def trial(path: Path, sound: list[list[tuple[str, float]]]) -> list[bool]:
    with Index.open(path) as index:
        found = bool(index.check())
        try:
            changed = answers(index) != sound
        except BaseException:  # A panic in tantivy is no Exception.
            changed = True
        with mock.patch("gistdex.store.integrity.check._damage", return_value=[]):
            found_by_reading = bool(index.check())
        mended = not index.check(repair=True) and len(answers(index)) == len(sound)
    return [True, changed, found, found_by_reading, mended]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    trials, rng = parser.parse_args().trials, random.Random(0)
    logging.disable()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Index.create(folder / "sound") as index:
            furnish(index, Material(folder, 200, rng), {"steps": 2, "dimensions": 32})
            sound = answers(index)
        for _ in range(trials):
            shutil.rmtree(path := folder / "damaged", ignore_errors=True)
            shutil.copytree(folder / "sound", path)
            files = sorted(file for file in path.glob("*-*/[!.]*") if file.is_file())
            file = rng.choice(files)
            content = bytearray(file.read_bytes())
            content[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
            file.write_bytes(content)
            kind = f"{file.parent.name.partition('-')[0]}/*{file.suffix}"
            counts[kind].update(dict(zip(COLUMNS, map(int, trial(path, sound)), strict=True)))
    table(["File", *COLUMNS], ([kind, *map(counts[kind].get, COLUMNS)] for kind in sorted(counts)))


if __name__ == "__main__":
    main()
