"""Search as you type: what `complete` keeps of the ranking, and what a keystroke costs."""

import re
import time
from collections.abc import Callable, Iterable
from functools import partial
from statistics import fmean, median

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged, measures
from gistdex import Index

LETTERS, TYPED_QUERIES, LONGEST_TYPED = 4, 20, 120
LAST_WORD = re.compile(r"(\w+)\W*$")
SYSTEMS = "whole", "whole, complete", "cut", "cut, complete"


def cut(query: str, letters: int | None) -> str:
    """Any final punctuation goes too, or else the last word would count as finished."""
    return LAST_WORD.sub(lambda last: last[1][:letters], query)


def scores(index: Index, name: str) -> list[float]:
    """nDCG@10 of each of `SYSTEMS`."""
    queries, qrels = judged(name)
    runs = (
        index.run({id: cut(text, letters) for id, text in queries.items()}, 10, complete=complete)
        for letters in (None, LETTERS)
        for complete in (False, True)
    )
    return [measures(run, qrels)["nDCG@10"] for run in runs]


def keystrokes(index: Index, queries: Iterable[str]) -> list[float]:
    """Median milliseconds: a plain search of each text so far, with `complete`, and suggestions.

    The three take the keystrokes in turn, so that none finds a text that another has looked up.
    """
    calls: list[Callable[[str], object]] = [
        index.search,
        partial(index.search, complete=True),
        index.complete,
    ]
    typed = (query[:end] for query in queries for end in range(1, len(query[:LONGEST_TYPED]) + 1))
    times: list[list[float]] = [[] for _ in calls]
    for turn, text in enumerate(dict.fromkeys(typed)):
        start = time.perf_counter()
        calls[turn % len(calls)](text)
        times[turn % len(calls)].append(1000 * (time.perf_counter() - start))
    return list(map(median, times))


def report(indexes: Iterable[tuple[str, Index]]) -> None:
    quality, speed = {}, []
    for name, index in indexes:
        quality[name] = scores(index, name)
        plain, *others = keystrokes(index, list(judged(name)[0].values())[:TYPED_QUERIES])
        speed.append([name, f"{plain:.2f} ms", *(f"{ms / plain:.2f}x" for ms in others)])
    means = [fmean(column) for column in zip(*quality.values(), strict=True)]
    table(["nDCG@10", *SYSTEMS], [[n, *row] for n, row in (quality | {"mean": means}).items()])
    whole, completed, _, cut_short = means
    print(f"\nWith the last word cut, complete keeps {cut_short / whole:.1%} of nDCG@10.")
    print(f"On whole queries it changes nDCG@10 by {completed - whole:+.4f}.")
    table(["A keystroke", "Plain search", "With complete", "Index.complete"], speed)


def each_built(names: Iterable[str]) -> Iterable[tuple[str, Index]]:
    for name in names:
        with built(name) as index:
            yield name, index


if __name__ == "__main__":
    report(each_built(SEVEN))
