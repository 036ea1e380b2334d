"""A long document is searched through its passage index, and gives what its whole text would."""

import random

from gistdex import Document, Index
from gistdex.document import Section


def test_phrases_are_found_within_passages_and_across_them(tmp_path):
    rng, names = random.Random(0), [f"w{letter}x" for letter in "abcdefghijklmnopqrst"]
    lines = [" ".join(rng.choices(names, k=rng.randint(1, 4))) + "\n" for _ in range(80)]
    sections = tuple(Section(len("".join(lines[:n]))) for n in range(len(lines)))
    text = " ".join("".join(lines).split())
    words = text.split()
    phrases = [" ".join(words[n : n + 4]) for n in range(0, len(words) - 4, 3)]
    phrases += (" ".join(rng.choices(names, k=2)) for _ in range(60))
    with Index.create(tmp_path / "index") as index:
        index.add([Document("log", "".join(lines), sections=sections)], learn=False)
        found = [bool(index.matching(f'"{phrase}"', syntax=True)) for phrase in phrases]
    assert found == [phrase in text for phrase in phrases]
    assert not all(found)
