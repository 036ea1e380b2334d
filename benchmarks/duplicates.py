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


def altered(record: dict, share: float, pool: list[str], rng: np.random.Generator) -> dict:
    """A copy in which that share of the words, the title's included, are others from the pool."""
    words, in_title = full_text(record).split(), len(record["title"].split())
    for place in rng.choice(len(words), round(share * len(words)), replace=False):
        old = words[place]
        while words[place] == old:
            words[place] = pool[rng.integers(len(pool))]
    return {"title": " ".join(words[:in_title]), "text": " ".join(words[in_title:])}


def write_collection(path: Path) -> dict[float, set[frozenset[str]]]:
    """Returns the planted pairs of ids, by the share of words that was changed."""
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


def report(index: Index, planted: dict[float, set[frozenset[str]]]) -> None:
    """Every reported pair that was not planted counts as wrong, though arXiv has true copies."""
    wall, cpu = time.perf_counter(), time.process_time()
    groups = index.duplicates()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    found = {frozenset(pair) for group in groups for pair in combinations(group.ids, 2)}
    unplanted = len(found.difference(*planted.values()))
    hits = {share: len(found & pairs) for share, pairs in planted.items()}
    table(
        ["Words changed", "Recall", "Precision"],
        [(f"{share:.0%}", n / COPIES, n / (n + unplanted)) for share, n in hits.items()],
    )
    print(f"\n{unplanted} pairs were not planted. {wall:.1f} s, and {cpu:.1f} CPU seconds.")


def main() -> None:
    with TemporaryDirectory() as folder, Index.create(Path(folder, "index")) as index:
        planted = write_collection(source := Path(folder, "abstracts.jsonl"))
        index.index(source)
        report(index, planted)


if __name__ == "__main__":
    main()
