"""The commands that measure a ranking, and tune it."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import Encoding, IndexOrFolder, IndexPath, Json, K, Scheduler, with_options
from gistdex.cli.output import print_json, print_table, progress_bars
from gistdex.cli.ranking import ranking_options
from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.query.options import LEXICAL_SCORES, RankingOptions

if TYPE_CHECKING:
    from gistdex.evaluation.report import Measurement

ExcludeSelf = Annotated[
    bool, Option("--exclude-self", help="Drop the hit whose id is the query's.")
]

SIGNIFICANT = 0.05


@with_options(ranking=ranking_options)
def run(
    path: IndexOrFolder,
    queries: Annotated[str, Argument(metavar="QUERIES", help="BEIR, TREC, CSV or TSV queries.")],
    ranking: RankingOptions,
    k: K = 1000,
    exclude_self: ExcludeSelf = False,
    encoding: Encoding = None,
    scheduler: Scheduler = None,
) -> None:
    """Search for every query in a file, and print a TREC run."""
    from gistdex.evaluation.files import read_queries, run_lines

    with open_for_reading(path, scheduler=scheduler) as opened, progress_bars() as progress:
        asked = read_queries(queries, encoding)
        found = opened.run(asked, k, exclude_self=exclude_self, progress=progress, **ranking)
    # All lines are made first, so that a refused id leaves no half-written run.
    blocks = ["\n".join(run_lines(query_id, hits.items())) for query_id, hits in found.items()]
    for block in filter(None, blocks):
        print(block)


@with_options(ranking=ranking_options)
def eval(
    files: Annotated[
        list[str], Argument(metavar="INDEX QUERIES QRELS", help="With --run, QRELS alone.")
    ],
    ranking: RankingOptions,
    runs: Annotated[
        list[str] | None,
        Option("--run", metavar="FILE", help="Measure a TREC run, not an index; repeatable."),
    ] = None,
    exclude_self: ExcludeSelf = False,
    encoding: Encoding = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Measure keyword, semantic and hybrid search against relevance judgements."""
    from gistdex.evaluation.files import read_qrels, read_queries, read_run
    from gistdex.evaluation.report import compare_runs

    if len(files) != (1 if runs else 3):
        raise UsageError("give INDEX QUERIES QRELS, or --run FILE QRELS")
    if runs:
        read = {name: read_run(name, encoding) for name in runs}
        for query_id, hits in (pair for run in read.values() for pair in run.items()):
            if exclude_self:
                hits.pop(query_id, None)
        measurements = compare_runs(read, read_qrels(files[0], encoding))
    else:
        opened = Index.open(Path(files[0]), scheduler=scheduler)
        with opened, progress_bars() as progress:
            queries, qrels = read_queries(files[1], encoding), read_qrels(files[2], encoding)
            measurements = opened.eval(
                queries, qrels, exclude_self=exclude_self, progress=progress, **ranking
            )
    print_measurements(measurements, json)


def print_measurements(measurements: "Sequence[Measurement]", json: bool) -> None:
    if json:
        for measurement in measurements:
            print_json(asdict(measurement))
        return
    rows = [(system, list(own)) for system, own in groupby(measurements, lambda m: m.system)]
    print_table(
        ["", *(m.measure for m in rows[0][1])],
        [[system, *(marked(m.value, m.p) for m in own)] for system, own in rows],
        text_columns=1 + len(rows[0][1]),
    )
    if len(rows) > 1:
        print(f"* differs from {rows[0][0]} at p < {SIGNIFICANT} (paired t-test)")


def marked(value: float, p: float | None) -> str:
    return f"{value:.4f}{'*' if p is not None and p < SIGNIFICANT else ''}"


def tune(
    path: IndexPath,
    queries: Annotated[
        str | None, Argument(metavar="[QUERIES]", help="Without them, tune from clicks.")
    ] = None,
    qrels: Annotated[str | None, Argument(metavar="[QRELS]", help="Their judgements.")] = None,
    lexical: Annotated[
        str, Option(metavar="|".join(LEXICAL_SCORES), help="The keyword score to tune for.")
    ] = "bm25",
    reset: Annotated[bool, Option("--reset", help="Go back to the usual ranking.")] = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Learn a ranking from judgements or clicks, and keep it if held-out queries gain."""
    from gistdex.evaluation.files import read_qrels, read_queries

    if reset and queries:
        raise UsageError("--reset takes no queries: tuning again replaces the last tuning anyway")
    with Index.open(path) as index, progress_bars() as progress:
        if reset:
            return _print_reset(index.reset_tuning(), json)
        asked = read_queries(queries, encoding) if queries else None
        judged = read_qrels(qrels, encoding) if qrels else None
        tuning = index.tune(asked, judged, lexical=lexical, progress=progress)
    if json:
        return print_json(tuning.to_dict())
    measures = {
        "untuned": tuning.untuned,
        f"keyword weight {tuning.keyword_weight:g}": tuning.with_keyword_weight,
        "ranker": tuning.with_ranker,
    }
    print_table(["", "held-out nDCG@10"], [(name, f"{m:.4f}") for name, m in measures.items()])
    return print(f"kept: {tuning}" if tuning.kept else f"the ranking stays as it was: {tuning}")


def _print_reset(was_tuned: bool, json: bool) -> None:
    if json:
        print_json({"reset": was_tuned})
    else:
        print("the ranking is the usual one again" if was_tuned else "the ranking was not tuned")
