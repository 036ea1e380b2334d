"""Running many queries, and measuring the rankings against judgements."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from gistdex._util.progress import Progress, notices
from gistdex.errors import InputError, UsageError
from gistdex.evaluation.files import read_qrels, read_queries
from gistdex.evaluation.report import Measurement, Qrels, compare_runs, under_ids_of
from gistdex.query.options import Ranking
from gistdex.search.ranker import remembered
from gistdex.search.searcher import Searcher, ranked_page
from gistdex.store.reader import Reader

Queries = Mapping[str, str] | Iterable[str] | str | os.PathLike[str]
"""Query ids with their texts, a pandas Series, a file, or texts, whose ids count from "0"."""
Judgements = Mapping[str, Mapping[str, int]] | str | os.PathLike[str]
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
    return asked, under_ids_of(asked, qrels if isinstance(qrels, Mapping) else read_qrels(qrels))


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
        paged = searcher.query(text, exclude=id if exclude_self else None, exhaustive=True)
        run[id] = {hit.id: hit.score for hit in ranked_page(paged, k)}
        altered += bool(paged.alterations)
        progress(f"Searching ({ranking.mode})", len(run), len(queries))
    if altered:
        told = f"{altered:,} of {len(queries):,} queries were altered in {ranking.mode} mode"
        notices.info("%s; --no-alter searches for them as they are", told)
    return run


def in_shown_order(run: Run) -> Run:
    """Scores with no ties, since trec_eval's measures would break those in their own way."""
    return {
        query_id: {document_id: -float(rank) for rank, document_id in enumerate(hits)}
        for query_id, hits in run.items()
    }


def judged_queries(
    queries: Mapping[str, str], qrels: Mapping[str, Mapping[str, int]]
) -> dict[str, str]:
    judged = {query_id: text for query_id, text in queries.items() if query_id in qrels}
    if not judged:
        raise InputError("none of the queries has judgements: check that the files belong together")
    if unjudged := [query_id for query_id in queries if query_id not in qrels]:
        more = f" and {len(unjudged) - 5:,} more" if len(unjudged) > 5 else ""
        notices.warning("unjudged queries are left out: %s%s", ", ".join(unjudged[:5]), more)
    return judged


def evaluate(
    reader: Reader,
    queries: Mapping[str, str],
    qrels: Mapping[str, Mapping[str, int]],
    ranking: Ranking,
    modes: tuple[str, ...],
    exclude_self: bool,
    progress: Progress,
) -> list[Measurement]:
    """A system for each mode. Each is tested against the first.

    Queries that `tune` has seen are measured apart, since their scores are not those of new ones.
    """
    judged = judged_queries(queries, qrels)
    runs = {
        mode: in_shown_order(
            run_queries(
                reader, judged, replace(ranking, mode=mode), EVALUATED_DEPTH, exclude_self, progress
            )
        )
        for mode in (modes if reader.learned else ["keyword"])
    }
    if not (seen := remembered(reader, judged)):
        return compare_runs(runs, qrels)
    notices.warning(
        "tune has seen %d of the %d queries: they are measured apart", len(seen), len(judged)
    )
    measurements = []
    for suffix, ids in ("", qrels.keys() - seen), (" (remembered)", seen):
        if own := {id: grades for id, grades in qrels.items() if id in ids}:
            part = {
                mode + suffix: {id: run[id] for id in own if id in run}
                for mode, run in runs.items()
            }
            measurements += compare_runs(part, own)
    return measurements
