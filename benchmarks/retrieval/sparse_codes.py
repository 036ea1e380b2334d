"""How much of the hybrid's gain over keyword search remains with sparse codes."""

from statistics import fmean

from benchmarks.data import SEVEN
from benchmarks.report import table
from benchmarks.retrieval.seven import built, measured


def mean_average_precisions(name: str) -> list[float]:
    with built(name) as index:
        found = [measured(index, name, mode="keyword"), measured(index, name)]
        index.learn(settings={"codes": "sparse"})
        return [measures["MAP"] for measures in [*found, measured(index, name)]]


def main() -> None:
    found = {name: mean_average_precisions(name) for name in SEVEN}
    means = [fmean(column) for column in zip(*found.values(), strict=True)]
    header = "MAP", "keyword", "hybrid, binary codes", "hybrid, sparse codes"
    table(header, [[name, *row] for name, row in (found | {"mean": means}).items()])
    keyword, binary, sparse = means
    print(f"\nSparse codes keep {(sparse - keyword) / (binary - keyword):.0%} of the gain.")


if __name__ == "__main__":
    main()
