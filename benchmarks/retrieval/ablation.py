"""What each part of the default ranking is worth, and whether one collection decides that.

python -m benchmarks.retrieval.ablation
"""

from collections import defaultdict
from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.quality import SEEDS, Measures, mean_of
from benchmarks.retrieval.seven import built, judged, measured, measures
from gistdex import Index
from gistdex.progress import silent
from gistdex.retrieval.options import Ranking
from gistdex.retrieval.ranking.parameters import Parameters
from gistdex.tasks.common.runs import run_queries

DEFAULT = "the default"
RANKINGS = {
    DEFAULT: Parameters(),
    "without feedback": Parameters(feedback=0),
    "without near words": Parameters(near_words=False),
    "without prominence": Parameters(opening=0, title=0),
    "without presence": Parameters(presence=0),
    "without burstiness": Parameters(burstiness=0),
    "without word pairs": Parameters(pairs=0),
    "plain BM25 and codes, L = 0.625": Parameters(extended=False, keyword_weight=0.625),
}
MODELS = {
    "trained without openings": {"openings": 0, "phrases": 0},
    "with 20,000 learned phrases (off by default)": {"openings": 0.3, "phrases": 20_000},
}


def measured_with(index: Index, name: str, parameters: Parameters) -> Measures:
    queries, qrels = judged(name)
    with index._backend.reader() as reader:
        run = run_queries(reader, queries, Ranking(parameters=parameters), 1000, False, silent)
    return measures(run, qrels)


def variants(name: str) -> dict[str, Measures]:
    found = defaultdict(list)
    with built(name, learn=False) as index:
        for seed in SEEDS:
            index.learn(seed=seed)
            for label, parameters in RANKINGS.items():
                found[label].append(measured_with(index, name, parameters))
        for label, settings in MODELS.items():
            for seed in SEEDS:
                index.learn(seed=seed, settings=settings)
                found[label].append(measured(index, name))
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
