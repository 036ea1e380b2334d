"""The commands that measure a ranking, tune it, and compare models."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import ENCODING, INDEX, INDEX_OR_FOLDER, JSON, RANKING, SCHEDULER
from gistdex.cli.output import print_json, print_table, printable, progress_bars, report
from gistdex.cli.parameters import argument, flag, option, repeatable
from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.query.options import LEXICAL_SCORES

if TYPE_CHECKING:
    from gistdex.evaluation.report import Measurement
    from gistdex.tasks.compare import Result

_EXCLUDE_SELF = flag("--exclude-self", "Drop the hit whose id is the query's.")
_QRELS = argument("[QRELS]", "Their judgements.")
SIGNIFICANT = 0.05
_BASES = {
    "judgements": "By the judgements of {:,} queries.",
    "labels": "By labels: {:,} documents look for their likes, and a hit must share a label.",
    "titles": "By titles: {:,} were taken off their documents, and must find them again.",
}


def run(
    path: Path = INDEX_OR_FOLDER,
    queries: str = argument("QUERIES", "BEIR, TREC, CSV or TSV queries."),
    k: int = option("-k N", "How many hits for each query.", 1000, min=0),
    exclude_self: bool = _EXCLUDE_SELF,
    encoding: str | None = ENCODING,
    scheduler: str | None = SCHEDULER,
    ranking: dict = RANKING,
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


def eval(
    files: list[str] = argument("INDEX QUERIES QRELS", "With --run, QRELS alone."),
    runs: list[str] = repeatable("--run FILE", "Measure a TREC run, not an index."),
    exclude_self: bool = _EXCLUDE_SELF,
    encoding: str | None = ENCODING,
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
    ranking: dict = RANKING,
) -> None:
    """Measure keyword, semantic and hybrid search against relevance judgements."""
    from gistdex.evaluation.files import read_qrels, read_run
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
            queries, qrels = _read(files[1], files[2], encoding)
            measurements = opened.eval(
                queries, qrels, exclude_self=exclude_self, progress=progress, **ranking
            )
    if json:
        print_json(*measurements)
    else:
        _print_measurements(measurements)


def _print_measurements(measurements: "Sequence[Measurement]") -> None:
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
    path: Path = INDEX,
    queries: str | None = argument("[QUERIES]", "Without them, tune from clicks."),
    qrels: str | None = _QRELS,
    lexical: str = option(
        f"--lexical {'|'.join(LEXICAL_SCORES)}", "The score to tune for.", "bm25"
    ),
    reset: bool = flag("--reset", "Go back to the usual ranking."),
    encoding: str | None = ENCODING,
    json: bool = JSON,
) -> None:
    """Learn a ranking from judgements or clicks, and keep it if held-out queries gain."""
    if reset and queries:
        raise UsageError("--reset takes no queries: tuning again replaces the last tuning anyway")
    with Index.open(path) as index, progress_bars() as progress:
        if reset:
            was_tuned = index.reset_tuning()
            said = "is the usual one again" if was_tuned else "was not tuned"
            return report(json, {"reset": was_tuned}, f"the ranking {said}")
        tuning = index.tune(*_read(queries, qrels, encoding), lexical=lexical, progress=progress)
    if json:
        return print_json(tuning)
    measures = {
        "untuned": tuning.untuned,
        f"keyword weight {tuning.keyword_weight:g}": tuning.with_keyword_weight,
        "ranker": tuning.with_ranker,
    }
    print_table(["", "held-out nDCG@10"], [(name, f"{m:.4f}") for name, m in measures.items()])
    return print(f"kept: {tuning}" if tuning.kept else f"the ranking stays as it was: {tuning}")


def _read(queries: str | None, qrels: str | None, encoding: str | None) -> tuple[Any, Any]:
    from gistdex.evaluation.files import read_qrels, read_queries

    asked = None if queries is None else read_queries(queries, encoding)
    return asked, None if qrels is None else read_qrels(qrels, encoding)


def compare(
    path: Path = INDEX,
    queries: str | None = argument("[QUERIES]", "Without them, labels or titles serve."),
    qrels: str | None = _QRELS,
    names: list[str] = repeatable(
        "--model NAME[:KEY=VALUE,...]", "A model, with any settings, bits or seed."
    ),
    exclude_self: bool = _EXCLUDE_SELF,
    encoding: str | None = ENCODING,
    json: bool = JSON,
    ranking: dict = RANKING,
) -> None:
    """Train models on the documents and measure them. The index stays as it is."""
    with Index.open(path, read_only=True) as index, progress_bars() as progress:
        judged = _read(queries, qrels, encoding)
        results = index.compare(
            names, *judged, exclude_self=exclude_self, progress=progress, **ranking
        )
    if json:
        print_json(*results)
    else:
        _print_comparison(results)


def _print_comparison(results: "Sequence[Result]") -> None:
    rows = [list(own) for _, own in groupby(results, lambda result: result.model)]
    columns, last = rows[0], rows[0][-1]

    def cells(own: "Sequence[Result]") -> list[str]:
        values = [marked(result.value, result.p) for result in own]
        if not own[0].model:
            return ["(keywords alone)", *[""] * (len(columns) - len(own)), *values]
        return [own[0].model, *values, f"{own[0].seconds:.1f}", f"{own[0].bytes:,.0f}"]

    print(_BASES[last.basis].format(last.queries))
    measures = (f"{column.mode}\n{column.measure}" for column in columns)
    header = ["", *measures, "seconds\nto train", "bytes a\ndocument"]
    print_table(header, map(cells, rows), text_columns=1 + len(columns))
    print(f"* differs from {printable(last.model)} at p < {SIGNIFICANT} (paired t-test)")
