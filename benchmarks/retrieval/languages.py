"""Search in four scripts, with the language left to gistdex's guess.

python -m benchmarks.retrieval.languages
"""

from benchmarks.report import table
from benchmarks.retrieval.seven import built, measured

COLLECTIONS = ("xquad-en", "xquad-de", "xquad-zh", "xquad-th")


def row(name: str) -> list[object]:
    with built(name) as index:
        gains = [measured(index, name, 10, mode=mode)["nDCG@10"] for mode in ("keyword", "hybrid")]
        return [name, index.info()["language"], *gains]


if __name__ == "__main__":
    table(["Collection", "Guess", "Keyword nDCG@10", "Hybrid nDCG@10"], map(row, COLLECTIONS))
