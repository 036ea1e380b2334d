"""Our measures beside those that trec_eval prints for its own test files.

python -m benchmarks.retrieval.trec_eval
"""

from collections.abc import Iterator

from benchmarks.data import DATA
from benchmarks.report import table
from gistdex.evaluation.files import read_qrels, read_run
from gistdex.evaluation.report import compare_runs

FOLDER = DATA / "formats" / "trec_eval"
PRINTED = {"results.test": "out.test.aq", "results.trunc": "out.test.aqc"}
THEIR_NAMES = ("map", "ndcg_cut_10", "P_10", "recall_100", "recall_1000", "recip_rank")


def rows() -> Iterator[list[str]]:
    for results, printed in PRINTED.items():
        lines = map(str.split, (FOLDER / printed).read_text().splitlines())
        theirs = {name: value for name, query, value, *_ in lines if query == "all"}
        ours = compare_runs({"run": read_run(FOLDER / results)}, read_qrels(FOLDER / "qrels.test"))
        for own, name in zip(ours, THEIR_NAMES, strict=True):
            yield [results, own.measure, f"{own.value:.4f}", theirs[name]]


if __name__ == "__main__":
    table(["run", "measure", "gistdex", "trec_eval"], found := list(rows()))
    if any(ours != theirs for *_, ours, theirs in found):
        raise SystemExit("the measures differ")
