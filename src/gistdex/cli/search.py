"""The commands that find documents and words."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gistdex.cli.folders import open_for_reading
from gistdex.cli.hits import print_results, print_summary
from gistdex.cli.options import (
    Encoding,
    Hidden,
    IndexOrFolder,
    IndexPath,
    Json,
    K,
    Scheduler,
    with_options,
)
from gistdex.cli.output import counted, notice, print_json, printable
from gistdex.cli.ranking import Param, Where, parameters, ranking_options
from gistdex.index import Index
from gistdex.query.options import RankingOptions

Offset = Annotated[int, Option(min=0, metavar="N", help="How many hits to pass over.")]
Explain = Annotated[bool, Option("--explain", help="Show each hit's scores and coverage.")]
Plain = Annotated[bool, Option("--plain", help="Read the query as words, with no operators.")]
Facet = Annotated[
    list[str] | None,
    Option("--facet", metavar="FIELD", help="Count its values among keyword matches; repeatable."),
]
Sort = Annotated[
    str | None, Option(metavar="FIELD[:desc]", help="Order all keyword matches by a field.")
]
Collapse = Annotated[
    str | None, Option(metavar="FIELD", help="Keep only the first hit for each of its values.")
]
Summary = Annotated[
    bool, Option("--summary", help="End --json with a line for the total and the missing words.")
]


@with_options(ranking=ranking_options)
def search(
    path: IndexOrFolder,
    query: Annotated[str, Argument(metavar="QUERY")],
    ranking: RankingOptions,
    k: K = 10,
    offset: Offset = 0,
    passages: Annotated[bool, Option("--passages", help="Rank passages, not documents.")] = False,
    plain: Plain = False,
    facet: Facet = None,
    sort: Sort = None,
    collapse: Collapse = None,
    explain: Explain = False,
    hidden: Hidden = False,
    scheduler: Scheduler = None,
    json: Json = False,
    summary: Summary = False,
) -> None:
    """Find documents by their words and their meaning.

    Operators: "a phrase", "near words"~5, +must, -not, AND, OR, (), prefix*, field:word.
    """
    ranking["syntax"] = not plain
    with open_for_reading(path, scheduler, hidden) as opened:
        results = opened.search(
            query,
            k,
            offset=offset,
            passages=passages,
            facets=facet or (),
            sort=sort,
            collapse=collapse,
            **ranking,
        )
    if k:
        print_results(results, offset, explain, json, query)
    print_summary(results, json, asked=summary or not (k or facet))


@with_options(ranking=ranking_options)
def similar(
    path: IndexOrFolder,
    id: Annotated[str, Argument(metavar="ID", help="Or its file's path, or a citation.")],
    ranking: RankingOptions,
    k: K = 10,
    offset: Offset = 0,
    explain: Explain = False,
    hidden: Hidden = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find the documents most like one in the index."""
    from gistdex.agent.citations import cited

    with open_for_reading(path, scheduler, hidden) as opened:
        results = opened.similar(cited(opened, id).document.id, k, offset=offset, **ranking)
    print_results(results, offset, explain, json)


def complete(
    path: IndexOrFolder,
    text: Annotated[str, Argument(metavar="TEXT")],
    k: K = 10,
    where: Where = None,
    param: Param = None,
    json: Json = False,
) -> None:
    """Suggest words and phrases of the collection that finish a text."""
    with open_for_reading(path) as opened:
        completions = opened.complete(text, k, where=where, params=parameters(param))
    for completion in completions:
        if json:
            print_json({"completion": completion})
        else:
            print(printable(completion))


def words(
    path: IndexOrFolder,
    word: Annotated[str, Argument(metavar="WORD")],
    k: K = 10,
    where: Where = None,
    param: Param = None,
    json: Json = False,
) -> None:
    """List the words that the model has learned to be related to one."""
    with open_for_reading(path) as opened:
        related = opened.words(word, k, where=where, params=parameters(param))
    for neighbour, score in related:
        if json:
            print_json({"word": neighbour, "score": score})
        else:
            print(f"{score:.2f}  {printable(neighbour)}")


def synonyms(
    path: IndexPath,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Rules in Solr's format; - reads a pipe.")
    ] = None,
    reset: Annotated[bool, Option("--reset", help="Remove the stored rules.")] = False,
    encoding: Encoding = None,
) -> None:
    """Store the synonyms that every search uses, or print them."""
    with Index.open(path) as opened:
        given = file and str(file)
        rules = opened.synonyms(given, reset=reset, encoding=encoding)
    if file or reset or not rules:
        notice(f"the index has {counted(len(rules), 'synonym rule')}")
    else:
        print("\n".join(map(printable, rules)))
