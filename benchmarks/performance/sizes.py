"""Bytes on disk: of each system's install, and of the indexes that the speed benchmark left.

python -m benchmarks.performance.sizes
"""

from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.data import CACHE
from benchmarks.performance.speed import LARGE
from benchmarks.report import table
from gistdex import Index

INSTALLS = {
    "gistdex": ["gistdex"],
    "bm25s with numba and a stemmer": ["bm25s", "numba", "PyStemmer"],
    "sentence-transformers, without a model": ["sentence-transformers"],
}


def with_dependencies(names: list[str]) -> set[str]:
    found, waiting = set(), list(names)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in found:
            found.add(name)
            needed = map(Requirement, distribution(name).requires or ())
            waiting += [r.name for r in needed if not r.marker or r.marker.evaluate({"extra": ""})]
    return found


def megabytes(names: list[str]) -> str:
    files = (file for name in with_dependencies(names) for file in distribution(name).files)
    return f"{sum(file.size or 0 for file in files) / 1e6:,.0f}"


if __name__ == "__main__":
    table(["installed", "MB"], ([label, megabytes(names)] for label, names in INSTALLS.items()))
    with Index.open(LARGE) as index:
        sizes, documents = index.info()["bytes"], len(index)
    sizes["bm25s"] = sum(file.stat().st_size for file in (CACHE / "abstracts.bm25s").iterdir())
    table(["part", "bytes a document"], ([p, f"{n / documents:,.0f}"] for p, n in sizes.items()))
