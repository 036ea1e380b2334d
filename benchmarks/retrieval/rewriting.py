"""What altering queries gains when they hold a typing error, and what it costs when they do not."""

import random
import re
import string
from collections import Counter
from statistics import fmean

from benchmarks.data import SEVEN, corpus_path, full_text, records
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged, measures

LONG_WORD = re.compile(r"\b[A-Za-z]{6,}\b")
SYSTEMS = "clean, --no-alter", "clean", "clean, --expand", "one error, --no-alter", "one error"


def mistyped(query: str, frequencies: Counter[str], rng: random.Random) -> str:
    """A letter is dropped, added, changed or swapped in the rarest long word that documents use."""
    known = [found for found in LONG_WORD.finditer(query) if frequencies[found[0].lower()]]
    if not known:
        return query
    rarest = min(known, key=lambda found: frequencies[found[0].lower()])
    typed = word = rarest[0]
    while typed.lower() == word.lower():
        at, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
        letter, tail = letter.upper() if word.isupper() else letter, word[at:]
        slips = tail[1:], letter + tail, letter + tail[1:], tail[1:2] + tail[0] + tail[2:]
        typed = word[:at] + rng.choice(slips)
    return query[: rarest.start()] + typed + query[rarest.end() :]


def scores(name: str) -> list[float]:
    """nDCG@10 of each of `SYSTEMS`."""
    texts = (full_text(record).lower() for record in records(corpus_path(name)))
    frequencies = Counter(word for text in texts for word in set(LONG_WORD.findall(text)))
    (clean, qrels), rng = judged(name), random.Random(0)
    wrong = {id: mistyped(query, frequencies, rng) for id, query in clean.items()}
    with built(name) as index:
        runs = [
            index.run(clean, 10, alter=False),
            index.run(clean, 10),
            index.run(clean, 10, expand=True),
            index.run(wrong, 10, alter=False),
            index.run(wrong, 10),
        ]
    return [measures(run, qrels)["nDCG@10"] for run in runs]


def main() -> None:
    found = {name: scores(name) for name in SEVEN}
    means = [fmean(column) for column in zip(*found.values(), strict=True)]
    table(["nDCG@10", *SYSTEMS], [[name, *row] for name, row in (found | {"mean": means}).items()])
    clean, altered, _, mistaken, corrected = means
    print(f"\nCorrection recovers {(corrected - mistaken) / (clean - mistaken):.0%} of the loss.")
    print(f"On clean queries, alteration changes nDCG@10 by {altered - clean:+.4f}.")


if __name__ == "__main__":
    main()
