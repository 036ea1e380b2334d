"""The usual measures of a ranking, as trec_eval defines them."""

from collections.abc import Mapping

import numpy as np

Run = Mapping[str, Mapping[str, float]]
"""Scores, by query and document."""
Qrels = Mapping[str, Mapping[str, int]]
"""Grades, by query and document. A grade of 1 or more is relevant."""

MEASURES = ("MAP", "nDCG@10", "P@10", "R@100", "R@1000", "MRR")

_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def per_query(run: Run, qrels: Qrels) -> dict[str, np.ndarray]:
    """Each measure for each judged query, in the order of `qrels`. One with no hits scores 0."""
    rows = [_measured(run.get(query, {}), grades) for query, grades in qrels.items()]
    return dict(zip(MEASURES, np.reshape(rows, (-1, len(MEASURES))).T, strict=True))


def _measured(scores: Mapping[str, float], grades: Mapping[str, int]) -> tuple[float, ...]:
    ranking = sorted(zip(scores.values(), scores, strict=True), reverse=True)
    gains = np.array([max(grades.get(id, 0), 0) for _, id in ranking])
    ranks = np.flatnonzero(gains) + 1
    if not ranks.size:
        return (0.0,) * len(MEASURES)
    best_gains = np.array(sorted((grade for grade in grades.values() if grade > 0), reverse=True))
    relevant = len(best_gains)
    return (
        float(np.sum(np.arange(1, len(ranks) + 1) / ranks)) / relevant,
        _discounted(gains) / _discounted(best_gains),
        int(np.sum(ranks <= 10)) / 10,
        int(np.sum(ranks <= 100)) / relevant,
        int(np.sum(ranks <= 1000)) / relevant,
        1 / int(ranks[0]),
    )


def _discounted(gains: np.ndarray) -> float:
    return float(gains[:10] @ _DISCOUNTS[: len(gains)])
