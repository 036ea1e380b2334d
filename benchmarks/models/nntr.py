"""Keller & Bengio's retrieval experiment: MAP of TF-IDF, alone and mixed with a model.

Lambda is chosen on the queries at even places and used on the odd ones, and then the other way
round, so every query is measured with a lambda that never saw it.

python -m benchmarks.models.nntr [COLLECTION]...
"""

import sys
import time

import numpy as np

from benchmarks.data import SEVEN
from benchmarks.models.matrices import Matrices
from benchmarks.report import figure, table
from benchmarks.retrieval.seven import built
from gistdex._util.progress import silent
from gistdex.evaluation.report import paired_p
from gistdex.ingest.learn import learn
from gistdex.tasks.compare import recipe_of

SYSTEMS = ("plsa", "nntr", "nntr:preset=retrieval", "nntr:preset=published", "nntr:steps=1")
CLASSIC = SEVEN[:4]
LAMBDAS = np.linspace(0, 1, 11)


def cross_validated(matrices: Matrices, lexical: np.ndarray, semantic: np.ndarray) -> np.ndarray:
    """Each query's average precision."""
    found = np.array(
        [matrices.average_precisions(w * lexical + (1 - w) * semantic) for w in LAMBDAS]
    )
    even = np.arange(found.shape[1]) % 2 == 0
    for_odd, for_even = (found[:, half].mean(axis=1).argmax() for half in (even, ~even))
    return np.where(even, found[for_even], found[for_odd])


def main(names: list[str]) -> None:
    precisions: dict[str, dict[str, np.ndarray]] = {s: {} for s in ("TF-IDF", *SYSTEMS)}
    seconds = dict.fromkeys(precisions, 0.0)
    for name in names:
        with built(name, learn=False) as index:
            matrices = Matrices(index, name)
            lexical = matrices.tfidf()
            precisions["TF-IDF"][name] = matrices.average_precisions(lexical)
            for system in SYSTEMS:
                started = time.process_time()
                learn(index._store, recipe_of(system), (), silent)
                seconds[system] = max(seconds[system], time.process_time() - started)
                precisions[system][name] = cross_validated(matrices, lexical, matrices.semantic())

    def mean(system: str, among: list[str]) -> str:
        own, plain = (np.mean([precisions[s][n].mean() for n in among]) for s in (system, "TF-IDF"))
        return figure(own) if system == "TF-IDF" else f"{figure(own)} ({own / plain - 1:+.1%})"

    groups = [[name for name in names if name in CLASSIC] or names, names]
    table(
        ["MAP", *names, *(f"mean of {len(group)}" for group in groups), "longest CPU seconds"],
        (
            [s, *(own[n].mean() for n in names), *(mean(s, g) for g in groups), f"{seconds[s]:.0f}"]
            for s, own in precisions.items()
        ),
    )
    table(
        ["p, paired t-test", *names],
        (
            [
                f"nntr against {other}",
                *(paired_p(precisions["nntr"][n], precisions[other][n]) for n in names),
            ]
            for other in ("TF-IDF", "plsa")
        ),
    )


if __name__ == "__main__":
    main(sys.argv[1:] or list(SEVEN))
