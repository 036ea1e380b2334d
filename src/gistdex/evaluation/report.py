"""The usual measures of a ranking, as trec_eval defines them, and systems side by side."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import notices
from gistdex.errors import InputError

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


@dataclass(frozen=True)
class Measurement:
    """One measure of one system's ranking."""

    system: str
    measure: str
    value: float
    """The mean over the judged queries."""
    p: float | None
    """The p-value of a two-sided paired t-test against the first system, if there is a test."""


def compare_runs(runs: Mapping[str, Run], qrels: Qrels) -> list[Measurement]:
    """Every measure of every run. Judged queries with no hits count 0; unjudged are left out."""
    qrels = under_ids_of((query for run in runs.values() for query in run), qrels)
    _report_coverage(runs, qrels)
    values = [per_query(run, qrels) for run in runs.values()]
    return [
        Measurement(
            system,
            measure,
            float(own[measure].mean()),
            None if own is values[0] else paired_p(own[measure], values[0][measure]),
        )
        for system, own in zip(runs, values, strict=True)
        for measure in MEASURES
    ]


def paired_p(one: np.ndarray, other: np.ndarray) -> float | None:
    """A two-sided paired t-test. SciPy's own is slow to import, and gives NaN for equal runs."""
    from scipy.special import stdtr

    differences = one - other
    if len(differences) < 2:
        return None
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    if error == 0:
        return float(not differences.any())
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / error))


def _report_coverage(runs: Mapping[str, Run], qrels: Qrels) -> None:
    asked = dict.fromkeys(query for run in runs.values() for query in run)
    unjudged = [query for query in asked if query not in qrels]
    if not qrels or (asked and len(unjudged) == len(asked)):
        raise InputError(
            f"no query has judgements: the queries are {some_ids(unjudged)}, and the judged ones "
            f"{some_ids(qrels)}; check that the two files belong together"
        )
    found = {id: None for run in runs.values() for hits in run.values() for id in hits}
    judged = {id: None for grades in qrels.values() for id in grades}
    if found and found.keys().isdisjoint(judged):
        notices.warning(
            "no hit has a judgement: the hits are %s, and the judged documents %s; check the ids",
            some_ids(found),
            some_ids(judged),
        )
    if unjudged:
        notices.warning("queries left out for lack of judgements: %s", some_ids(unjudged))
    if absent := [query for query in qrels if query not in asked]:
        notices.warning("judged queries that were not run, and count as 0: %s", some_ids(absent))


def some_ids(ids: Collection[object]) -> str:
    """The first few, for a message."""
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    return ", ".join(map(str, list(ids)[:5])) + more or "none"


# Matching judgements to queries. TREC's files call one topic 051 or 51, as they please.


def under_ids_of(queries: Iterable[str], qrels: Qrels) -> Qrels:
    """The judgements, each under the id of the query with its number. Equal ids come first."""
    asked = dict.fromkeys(queries)
    unjudged = {_unpadded(id): id for id in asked if id not in qrels}
    return {
        id if id in asked else unjudged.pop(_unpadded(id), id): grades
        for id, grades in qrels.items()
    }


def _unpadded(id: object) -> str:
    text = str(id)
    return text.lstrip("0") or "0" if text.isdigit() else text
