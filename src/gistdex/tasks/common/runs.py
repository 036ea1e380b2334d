"""Running many queries, and measuring the rankings against judgements."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gistdex._util.files import FilePath
from gistdex._util.progress import Progress, notices
from gistdex.errors import InputError, UsageError
from gistdex.evaluation.files import read_qrels, read_queries
from gistdex.evaluation.report import Measurement, Qrels, compare_runs, some_ids, under_ids_of
from gistdex.query.options import Ranking
from gistdex.search.ranker import remembered
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.reader import Reader

Queries = Mapping[str, str] | Iterable[str] | FilePath
"""Query ids with their texts, a pandas Series, a file, or texts, whose ids count from "0"."""
Judgements = Mapping[str, Mapping[str, int]] | FilePath
"""Query id to document id to grade, or a file of judgements."""
Run = dict[str, dict[str, float]]
"""Query id to document id to score, best first."""

EVALUATED_DEPTH = 1_000
_QUERY_FORMS = "texts in a list, a Series, a mapping from ids or a file"


def load_queries(queries: Queries) -> Mapping[str, str]:
    if isinstance(queries, str | os.PathLike):
        return read_queries(queries)
    if not isinstance(queries, Iterable) or hasattr(queries, "columns"):
        raise UsageError(f"queries cannot be a {type(queries).__name__}: give {_QUERY_FORMS}")
    if hasattr(queries, "items"):  # A mapping, or a pandas Series.
        pairs = list(queries.items())
    else:
        pairs = [(str(number), text) for number, text in enumerate(queries)]
    if len(loaded := dict(pairs)) < len(pairs):
        raise InputError("two queries have the same id: give each its own")
    for id, text in pairs:
        if not isinstance(text, str):
            raise InputError(f"the query {id!r} is {type(text).__name__}: give {_QUERY_FORMS}")
    return loaded


def load_judged(queries: Queries, qrels: Judgements) -> tuple[Mapping[str, str], Qrels]:
    """The queries, and the judgements under their ids."""
    asked = load_queries(queries)
    given = read_qrels(qrels) if isinstance(qrels, str | os.PathLike) else qrels
    try:  # A document's id is text, even where a frame or a program has it as a number.
        graded = {q: {str(id): +grade for id, grade in own.items()} for q, own in given.items()}
    except (AttributeError, TypeError):
        raise UsageError("qrels is a file, or {query id: {document id: grade}}") from None
    return asked, under_ids_of(asked, graded)


def run_queries(
    reader: Reader,
    queries: Mapping[str, str],
    ranking: Ranking,
    k: int,
    exclude_self: bool,
    progress: Progress,
) -> Run:
    searcher, altered = Searcher(reader, ranking), 0
    run: Run = {}
    for id, text in queries.items():
        paged = searcher.query(text, exclude=str(id) if exclude_self else None, exhaustive=True)
        run[id] = {hit.id: hit.score for hit in ranked_page(paged, k)}
        altered += bool(paged.alterations)
        progress(f"Searching ({ranking.mode})", len(run), len(queries))
    if altered:
        told = f"{altered:,} of {len(queries):,} queries were altered in {ranking.mode} mode"
        notices.info(
            "%s; --no-alter searches for them as they are", told, extra={"topic": "altered"}
        )
    return run


def in_shown_order(run: Run) -> Run:
    """The run with ranks for scores, since trec_eval's measures break ties in their own way."""
    return {
        query_id: {document_id: -float(rank) for rank, document_id in enumerate(hits)}
        for query_id, hits in run.items()
    }


def judged_queries(queries: Mapping[str, str], qrels: Qrels) -> dict[str, str]:
    judged = {query_id: text for query_id, text in queries.items() if query_id in qrels}
    if not judged:
        raise InputError("none of the queries has judgements: check that the files belong together")
    if unjudged := [query_id for query_id in queries if query_id not in qrels]:
        notices.warning("unjudged queries are left out: %s", some_ids(unjudged))
    return judged


def evaluate(
    reader: Reader,
    queries: Mapping[str, str],
    qrels: Qrels,
    ranking: Ranking,
    modes: tuple[str, ...],
    exclude_self: bool,
    progress: Progress,
) -> list[Measurement]:
    """Measure each mode, and test it against the first.

    Queries that `tune` has seen are measured apart, since their scores are not those of new ones.
    """
    judged, runs = judged_queries(queries, qrels), {}
    for mode in modes if reader.learned else ["keyword"]:
        own = replace(ranking, mode=mode)
        run = run_queries(reader, judged, own, EVALUATED_DEPTH, exclude_self, progress)
        runs[mode] = in_shown_order(run)
    if not (seen := remembered(reader, judged)):
        return compare_runs(runs, qrels)
    notices.warning(
        "tune has seen %d of the %d queries: they are measured apart", len(seen), len(judged)
    )
    measurements = []
    for suffix, ids in ("", qrels.keys() - seen), (" (remembered)", seen):
        if graded := {id: grades for id, grades in qrels.items() if id in ids}:
            part = {m + suffix: {id: runs[m][id] for id in graded if id in judged} for m in runs}
            measurements += compare_runs(part, graded)
    return measurements
