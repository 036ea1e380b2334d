"""A random sample of arXiv's abstracts, for the measurements of speed and size."""

import json
import random
from pathlib import Path

from benchmarks.prepare.files import one_line, write_records

FILES, ABSTRACTS_IN_A_FILE = 4, 100_000


def arxiv(download: Path, folder: Path) -> None:
    """The rows are shuffled, so that any leading part of them is a random sample too."""
    with download.open("rb") as snapshot:
        starts = [0]
        for line in snapshot:
            starts.append(starts[-1] + len(line))
        count = min(len(starts) - 1, FILES * ABSTRACTS_IN_A_FILE)
        chosen = random.Random(0).sample(starts[:-1], count)

        def record(start: int) -> dict:
            snapshot.seek(start)
            paper = json.loads(snapshot.readline())
            return {
                "_id": paper["id"],
                "title": one_line(paper["title"]),
                "text": one_line(paper["abstract"]),
                "labels": paper["categories"].split(),
            }

        for number, first in enumerate(range(0, count, ABSTRACTS_IN_A_FILE)):
            part = chosen[first : first + ABSTRACTS_IN_A_FILE]
            write_records(folder / f"corpus-{number:02}.jsonl.gz", map(record, part))
