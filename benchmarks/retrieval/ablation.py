"""What each part of the default ranking is worth, by nDCG@10. All rankings share one model.

python -m benchmarks.retrieval.ablation [seven|aws|postgres|hadoop]...
"""

import sys
from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval import seven, working
from gistdex import Index
from gistdex._util.progress import silent
from gistdex.engine.plan import DEFAULTS, Parameters
from gistdex.query.options import Ranking
from gistdex.tasks.common.runs import run_queries

RANKINGS = {
    "the default": DEFAULTS,
    "without feedback": Parameters(feedback=0),
    "without near words": Parameters(near_words=False),
    "without prominence": Parameters(opening=0, title=0),
    "without presence": Parameters(presence=0),
    "without burstiness": Parameters(burstiness=0),
    "without word pairs": Parameters(pairs=0),
    "without the best window": Parameters(window=0),
    "plain BM25 and the cosine": Parameters(extended=False),
}
UNTRAINED = "an untrained model, as the SVD starts it"


def ndcg(index: Index, name: str, parameters: Parameters) -> float:
    queries, qrels = (seven if name in SEVEN else working).judged(name)
    ranking, exclude_self = Ranking(parameters=parameters), seven.excludes_self(name)
    run = index._ask(lambda reader: run_queries(reader, queries, ranking, 10, exclude_self, silent))
    return seven.measures(run, qrels)["nDCG@10"]


def variants(name: str) -> dict[str, float]:
    with seven.built(name, learn=False) if name in SEVEN else working.built(name) as index:
        index.learn()
        found = {label: ndcg(index, name, parameters) for label, parameters in RANKINGS.items()}
        index.learn(settings={"rate": 0, "steps": 1})
        return found | {UNTRAINED: ndcg(index, name, DEFAULTS)}


if __name__ == "__main__":
    names = sys.argv[1:] or ["seven", *working.WORKING]
    columns = [[*map(variants, SEVEN if name == "seven" else [name])] for name in names]
    rows = (
        [label, *(fmean(one[label] for one in column) for column in columns)]
        for label in (*RANKINGS, UNTRAINED)
    )
    table(["nDCG@10", *names], rows)
