"""The command that learns a ranking."""

from typing import Annotated

from typer import Argument, Option

from gistdex.cli.options import Encoding, IndexPath, Json
from gistdex.cli.output import print_json, print_table, progress_bars
from gistdex.errors import UsageError
from gistdex.index import Index
from gistdex.query.options import LEXICAL_SCORES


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
