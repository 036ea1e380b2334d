"""Systems side by side, each tested against the first."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gistdex._util.progress import notices
from gistdex.errors import InputError
from gistdex.evaluation.measures import MEASURES, Qrels, Run, per_query
from gistdex.evaluation.query_ids import under_ids_of


@dataclass(frozen=True)
class Measurement:
    system: str
    measure: str
    value: float
    """The mean over the judged queries."""
    p: float | None
    """From a two-sided paired t-test against the first system. None where there is no test."""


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
            f"no query has judgements: the queries are {_some(unjudged)}, and the judged ones "
            f"{_some(list(qrels))}; check that the two files belong together"
        )
    found = {id: None for run in runs.values() for hits in run.values() for id in hits}
    judged = {id: None for grades in qrels.values() for id in grades}
    if found and found.keys().isdisjoint(judged):
        notices.warning(
            "no hit has a judgement: the hits are %s, and the judged documents %s; check the ids",
            _some(list(found)),
            _some(list(judged)),
        )
    if unjudged:
        notices.warning("queries left out for lack of judgements: %s", _some(unjudged))
    if absent := [query for query in qrels if query not in asked]:
        notices.warning("judged queries that were not run, and count as 0: %s", _some(absent))


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - 5:,} more" if len(ids) > 5 else ""
    return ", ".join(ids[:5]) + more or "none"
