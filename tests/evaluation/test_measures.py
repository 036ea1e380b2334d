import random

import numpy as np
import pytest
from scipy.stats import ttest_rel

from gistdex.errors import InputError
from gistdex.evaluation.report import MEASURES, compare_runs, per_query


def random_case(seed):
    """Tied scores, graded and negative judgements, and rankings both short and past 1,000."""
    rng = random.Random(seed)
    ids = [f"d{i}" for i in range(1_300)]
    qrels = {
        str(query): {id: rng.choice([-1, 0, 0, 1, 2, 3]) for id in rng.sample(ids, judged)}
        for query, judged in enumerate([1, 2, 40, 700] * 3)
    }
    run = {
        query: {id: rng.randrange(50) / 4 for id in rng.sample(ids, rng.choice([3, 150, 1_200]))}
        for query in qrels
    }
    return run, qrels


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_those_of_ir_measures(seed):
    reference = pytest.importorskip("ir_measures")
    run, qrels = random_case(seed)
    ours = per_query(run, qrels)
    for name in MEASURES:
        theirs = reference.iter_calc([reference.parse_measure(name)], qrels, run)
        by_query = {metric.query_id: metric.value for metric in theirs}
        np.testing.assert_allclose(ours[name], [by_query[query] for query in qrels], atol=1e-9)


def test_a_query_with_no_hits_counts_0_and_an_unjudged_one_is_left_out(caplog):
    qrels = {"1": {"a": 1}, "2": {"b": 1}, "3": {"c": 1}}
    run = {"1": {"a": 1.0}, "2": {"x": 2.0, "b": 1.0}, "3": {}, "extra": {"a": 1.0}}
    values = {row.measure: row.value for row in compare_runs({"run": run}, qrels)}
    assert values["MAP"] == pytest.approx((1 + 0.5 + 0) / 3)
    assert "lack of judgements: extra" in caplog.text


def test_files_that_share_no_query_are_refused():
    with pytest.raises(InputError, match="queries are q1, and the judged ones 1"):
        compare_runs({"run": {"q1": {"a": 1.0}}}, {"1": {"a": 1}})


def test_judgements_that_name_none_of_the_hits_get_a_notice(caplog):
    compare_runs({"run": {"1": {"8": 1.0}}}, {"1": {"8.0": 1}})
    assert "the hits are 8, and the judged documents 8.0" in caplog.text


def test_each_system_is_tested_against_the_first():
    (first, qrels), (second, _) = random_case(0), random_case(1)
    report = compare_runs({"first": first, "second": second, "same": first}, qrels)
    p = {row.system: row.p for row in report if row.measure == "MAP"}
    expected = ttest_rel(per_query(first, qrels)["MAP"], per_query(second, qrels)["MAP"]).pvalue
    assert p == {"first": None, "second": pytest.approx(expected), "same": 1.0}
