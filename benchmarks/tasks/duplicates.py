"""How many planted copies `duplicates` finds among 100,000 abstracts, and how quickly."""

import json
import time
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import ABSTRACTS, full_text, records
from benchmarks.report import table
from gistdex import Index

COPIES = 1_000
CHANGED = (0.05, 0.10)

Planted = dict[float, set[frozenset[str]]]
"""Pairs of ids, by the share of words that was changed."""


def altered(record: dict, share: float, pool: list[str], rng: np.random.Generator) -> dict:
    """A copy in which that share of the words, the title's included, are others from the pool."""
    words, in_title = full_text(record).split(), len(record["title"].split())
    for place in rng.choice(len(words), round(share * len(words)), replace=False):
        old = words[place]
        while words[place] == old:
            words[place] = pool[rng.integers(len(pool))]
    return {"title": " ".join(words[:in_title]), "text": " ".join(words[in_title:])}


def write_collection(path: Path) -> Planted:
    rng = np.random.default_rng(0)
    rows = [
        {"id": str(i), "title": record["title"], "text": record["text"]}
        for i, record in enumerate(records(ABSTRACTS[0]))
    ]
    # Distinct words, so most are rare. Those move a code the furthest.
    pool = sorted({word for row in rows[:2_000] for word in row["text"].split() if word.isalpha()})
    chosen = rng.choice(len(rows), (len(CHANGED), COPIES), replace=False).tolist()
    planted = {}
    for share, originals in zip(CHANGED, chosen, strict=True):
        rows += [altered(rows[i], share, pool, rng) | {"id": f"copy-{i}"} for i in originals]
        planted[share] = {frozenset([str(i), f"copy-{i}"]) for i in originals}
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return planted


def measured(index: Index, planted: Planted, **options: float) -> list[object]:
    """Every reported pair that was not planted counts as wrong, though arXiv has true copies."""
    start = time.perf_counter()
    groups = index.duplicates(**options)
    seconds = time.perf_counter() - start
    found = {frozenset(pair) for group in groups for pair in combinations(group.ids, 2)}
    unplanted = len(found.difference(*planted.values()))
    hits = [len(found & pairs) for pairs in planted.values()]
    precision = hits[0] / (hits[0] + unplanted)
    return [*(n / COPIES for n in hits), unplanted, precision, f"{seconds:.0f} s"]


def report(index: Index, planted: Planted) -> None:
    recalls = [f"Recall, {share:.0%} changed" for share in CHANGED]
    table(
        ["Overlap", *recalls, "Other pairs", f"Precision, {CHANGED[0]:.0%} changed", "Time"],
        [["default", *measured(index, planted)], [".8", *measured(index, planted, overlap=0.8)]],
    )


def main() -> None:
    with TemporaryDirectory() as folder, Index.create(Path(folder, "index")) as index:
        planted = write_collection(source := Path(folder, "abstracts.jsonl"))
        index.index(source)
        report(index, planted)


if __name__ == "__main__":
    main()
