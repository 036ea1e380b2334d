"""What each part of the default ranking is worth, and whether one collection decides that.

python -m benchmarks.retrieval.ablation
"""

from collections import defaultdict
from contextlib import ExitStack
from statistics import fmean
from unittest.mock import patch

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.quality import SEEDS, Measures, mean_of
from benchmarks.retrieval.seven import built, measured
from gistdex import Index
from gistdex.models.near import NearWords
from gistdex.retrieval import searcher
from gistdex.retrieval.ranking import bm25_extended, fusion

DEFAULT = "the default"
RANKINGS = {
    DEFAULT: [],
    "without feedback": [(fusion, "FEEDBACK", 0)],
    "without near words": [(NearWords, "of_terms", lambda *_: {})],
    "without prominence": [(bm25_extended, "OPENING", 0), (bm25_extended, "TITLE", 0)],
    "without presence": [(bm25_extended, "PRESENCE", 0)],
    "without burstiness": [(bm25_extended, "BURSTINESS", 0)],
    "without word pairs": [(bm25_extended, "PAIRS", 0)],
    "plain BM25 and codes, L = 0.625": [
        (searcher.Searcher, "_with_near_words", lambda _, plan: plan),
        (searcher, "DEFAULT_KEYWORD_WEIGHT", 0.625),
    ],
}
MODELS = {
    "trained without openings": {"openings": 0, "phrases": 0},
    "with 20,000 learned phrases (off by default)": {"openings": 0.3, "phrases": 20_000},
}


def patched(index: Index, name: str, changes: list[tuple]) -> Measures:
    # Other processes would not see the changes.
    with ExitStack() as stack, patch("gistdex.tasks.common.parallel._other_cores", lambda: 0):
        for change in changes:
            stack.enter_context(patch.object(*change))
        return measured(index, name)


def variants(name: str) -> dict[str, Measures]:
    found = defaultdict(list)
    with built(name, learn=False) as index:
        for seed in SEEDS:
            index.learn(seed=seed)
            for label, changes in RANKINGS.items():
                found[label].append(patched(index, name, changes))
        for label, settings in MODELS.items():
            for seed in SEEDS:
                index.learn(seed=seed, settings=settings)
                found[label].append(patched(index, name, []))
    return {label: mean_of(runs) for label, runs in found.items()}


def row(label: str, results: list[dict[str, Measures]]) -> list[str]:
    """A choice holds in a fold if the other six collections prefer the default too."""
    mean = mean_of([result[label] for result in results])
    gains = [
        fmean(result[DEFAULT][m] - result[label][m] for m in ("MAP", "nDCG@10"))
        for result in results
    ]
    folds = sum(sum(gains) - gain > 0 for gain in gains)
    votes = ["", ""] if label == DEFAULT else [f"{sum(g > 0 for g in gains)} of 7", f"{folds} of 7"]
    return [label, f"{mean['MAP']:.4f}", f"{mean['nDCG@10']:.4f}", *votes]


if __name__ == "__main__":
    results = [variants(name) for name in SEVEN]
    header = ["", "MAP", "nDCG@10", "collections that prefer the default", "folds that do"]
    table(header, (row(label, results) for label in results[0]))
