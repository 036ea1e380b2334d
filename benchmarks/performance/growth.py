"""How costs grow from the 400,000 abstracts to 4 million documents made of their sentences.

python -m benchmarks.performance.growth [indexing|queries]

Run `benchmarks.performance.speed indexing` first. The larger index stays in the cache, and takes
6 GB.
"""

import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import orjson
import psutil

from benchmarks.data import ABSTRACTS, CACHE, records
from benchmarks.performance.speed import GISTDEX, LARGE, cost, seconds, timings, titles
from benchmarks.report import table
from gistdex import Index

HUGE = CACHE / "recombined.gdx"
COPIES, WRITES = 10, 30
_SENTENCE_END = re.compile(r"(?<=[.?!]) +")


def recombine(target: Path) -> None:
    """Each copy of a paper has the title and the sentences of others with its labels."""
    papers = [paper for path in ABSTRACTS for paper in records(path)]
    sentences = [_SENTENCE_END.split(paper["text"]) for paper in papers]
    pools, rng = defaultdict(lambda: ([], [])), random.Random(0)
    for paper, own in zip(papers, sentences, strict=True):
        pooled_titles, pooled_sentences = pools[str(paper["labels"])]
        pooled_titles.append(paper["title"])
        pooled_sentences += own
    with target.open("wb") as file:
        for copy in range(COPIES):
            for paper, own in zip(papers, sentences, strict=True):
                pooled_titles, pooled_sentences = pools[str(paper["labels"])]
                record = paper | {
                    "_id": f"{paper['_id']}{copy}",
                    "title": rng.choice(pooled_titles),
                    "text": " ".join(rng.choices(pooled_sentences, k=len(own))),
                }
                file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def indexing() -> None:
    shutil.rmtree(HUGE, ignore_errors=True)
    with TemporaryDirectory() as folder:
        recombine(source := Path(folder, "recombined.jsonl"))
        taken, peak = cost(GISTDEX, "index", HUGE, source)
    table(["documents", "seconds", "peak GB"], [["4 million", f"{taken:.0f}", f"{peak / 1e9:.2f}"]])


def measure(path: str) -> None:
    """Print one row. What is written goes into the index, and is deleted again."""
    asked = titles(1_000 + WRITES)
    with Index.open(path) as index:
        documents, warm = len(index), timings({"": index.search}, asked[WRITES:])[""]
        memory = psutil.Process().memory_info()
        after_a_write = []
        for number, query in enumerate(asked[:WRITES]):
            index.add([{"id": f"new-{number}", "text": asked[-1 - number]}])
            after_a_write.append(seconds(index.search, query))
        index.delete([f"new-{number}" for number in range(WRITES)])
    times = *np.percentile(warm, [50, 99]), np.median(after_a_write)
    own = (memory.rss - memory.shared) / 1e6
    print(f"{documents:,}", *(f"{1000 * time:.1f}" for time in times), f"{own:.0f}")


def queries() -> None:
    """Each index has a process of its own. Pages mapped from files are not counted as memory."""
    command = [sys.executable, "-m", __spec__.name, "measure"]
    rows = (subprocess.check_output([*command, path], text=True).split() for path in (LARGE, HUGE))
    table(["documents", "median ms", "99th percentile", "first after a write", "MB"], rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(sys.argv[2])
    else:
        for name in sys.argv[1:] or ["indexing", "queries"]:
            {"indexing": indexing, "queries": queries}[name]()
