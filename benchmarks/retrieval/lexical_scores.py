"""BM25, query likelihood and TF-IDF on the seven, alone and in the hybrid, as `search` ranks."""

from itertools import product
from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.seven import built, judged, measures

SYSTEMS = list(product(("keyword", "hybrid"), ("bm25", "lm", "tfidf")))


def scores(name: str) -> list[float]:
    queries, qrels = judged(name)
    with built(name) as index:
        runs = [
            {
                id: {hit.id: hit.score for hit in index.search(query, mode=mode, lexical=lexical)}
                for id, query in queries.items()
            }
            for mode, lexical in SYSTEMS
        ]
    return [measures(run, qrels)["nDCG@10"] for run in runs]


def main() -> None:
    by_system = zip(*map(scores, SEVEN), strict=True)
    rows = ([", ".join(s), *row, fmean(row)] for s, row in zip(SYSTEMS, by_system, strict=True))
    table(["nDCG@10", *SEVEN, "mean"], rows)


if __name__ == "__main__":
    main()
