"""How many ordinary words that a collection lacks are replaced, and how many slips are corrected.

python -m benchmarks.retrieval.spelling

An ordinary word is one that at least three documents write in lower case, in each of two other
collections, so the dictionary has no part in choosing it. A slip is one edit in a word of seven
letters or more that at least two of the collection's documents have. Each is searched for alone.
"""

import random
import re
import string
from collections import Counter
from statistics import fmean

from benchmarks.data import SEVEN, corpus_path, full_text, labelled_path, records
from benchmarks.report import table
from benchmarks.retrieval.seven import built

COLLECTIONS = "cranfield", "cisi", "med", "scifact"
SAMPLE = 1_000
WORD = re.compile(r"(?<![\w'-])[a-z]{4,}(?![\w'-])")


def frequencies(documents: list[dict]) -> Counter[str]:
    return Counter(word for one in documents for word in set(WORD.findall(full_text(one))))


def slip(word: str, rng: random.Random) -> str:
    """A letter is dropped, added, changed or swapped with the next."""
    at, letter = rng.randrange(len(word)), rng.choice(string.ascii_lowercase)
    tail = word[at:]
    slips = tail[1:], letter + tail, letter + tail[1:], tail[1:2] + tail[0] + tail[2:]
    typed = word[:at] + rng.choice(slips)
    return slip(word, rng) if typed == word else typed


def shares(name: str, counts: dict[str, Counter[str]]) -> list[float]:
    rng = random.Random(0)
    texts = " ".join(map(full_text, records(corpus_path(name))))
    held = set(re.findall("[a-z]+", texts.lower()))
    users = Counter(word for other in counts.values() for word, df in other.items() if df >= 3)
    lacking = sorted(word for word, count in users.items() if count >= 2 and word not in held)
    long = sorted(word for word, df in counts[name].items() if df >= 2 and len(word) >= 7)
    slips = [(slip(word, rng), word) for word in rng.sample(long, SAMPLE)]
    with built(name) as index:
        replaced = [bool(index.search(word, 1).corrected) for word in rng.sample(lacking, SAMPLE)]
        corrected = [(index.search(typed, 1).corrected, word) for typed, word in slips]
    return [fmean(replaced), fmean(new == word for new, word in corrected)]


def main() -> None:
    paths = {name: corpus_path(name) for name in SEVEN}
    paths |= {name: labelled_path(name, "test") for name in ("20ng", "reuters", "ohsumed")}
    counts = {name: frequencies(records(path)) for name, path in paths.items()}
    found = {name: shares(name, counts) for name in COLLECTIONS}
    found["mean"] = list(map(fmean, zip(*found.values(), strict=True)))
    header = ["Collection", "ordinary words replaced", "slips corrected to the very word"]
    table(header, ([name, *row] for name, row in found.items()))


if __name__ == "__main__":
    main()
