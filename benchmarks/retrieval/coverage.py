"""Whether `nothing_relevant` tells real queries from those with words of another collection.

Half of each query's content words are replaced by words of another collection's queries.

python -m benchmarks.retrieval.coverage
"""

import random
from collections.abc import Iterator

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged
from gistdex.text.analyzer import Analyzer

CUT_OFFS = 0.3, 0.4, 0.5, 0.6
MOST_QUERIES = 100
OTHERS = dict(
    zip(SEVEN, ["nfcorpus", "med", "cacm", "scifact", "cisi", "npl", "cranfield"], strict=True)
)


def content_words(name: str) -> list[list[str]]:
    queries = list(judged(name)[0].values())[:MOST_QUERIES]
    return [[token.word for token in tokens] for tokens in map(Analyzer().tokens, queries)]


def best_coverages(name: str) -> Iterator[tuple[float, float]]:
    """For each query, of the real one and of the altered one."""
    rng, foreign = random.Random(0), [word for own in content_words(OTHERS[name]) for word in own]
    with built(name) as index:
        for words in content_words(name):
            replaced = rng.sample(range(len(words)), (len(words) + 1) // 2)
            altered = [rng.choice(foreign) if i in replaced else w for i, w in enumerate(words)]
            results = (index.search(" ".join(query)) for query in (words, altered))
            yield tuple(max((hit.coverage for hit in hits), default=0) for hits in results)


if __name__ == "__main__":
    real, altered = zip(*(pair for name in SEVEN for pair in best_coverages(name)), strict=True)

    def row(cut_off: float) -> list:
        wrong, right = (sum(best < cut_off for best in own) for own in (real, altered))
        return [str(cut_off), right / (right + wrong), right / len(altered)]

    table(["best coverage of ten hits is under", "precision", "recall"], map(row, CUT_OFFS))
