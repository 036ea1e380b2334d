"""The commands that find documents and words."""

from pathlib import Path

from gistdex.cli.folders import open_for_reading
from gistdex.cli.hits import print_results, print_summary
from gistdex.cli.options import (
    ENCODING,
    HIDDEN,
    INDEX,
    INDEX_OR_FOLDER,
    JSON,
    PARAMS,
    RANKING,
    SCHEDULER,
    SYNTAX,
    WHERE,
    K,
)
from gistdex.cli.output import counted, notice, printable, report
from gistdex.cli.parameters import argument, flag, option, repeatable
from gistdex.index import Index

_OFFSET = option("--offset N", "How many hits to pass over.", 0, min=0)
_EXPLAIN = flag("--explain", "Show each hit's scores and coverage.")


def search(
    path: Path = INDEX_OR_FOLDER,
    query: str = argument("QUERY"),
    k: int = K,
    offset: int = _OFFSET,
    passages: bool = flag("--passages", "Rank passages, not documents."),
    syntax: bool = SYNTAX,
    facets: list[str] = repeatable("--facet FIELD", "Count its values among keyword matches."),
    sort: str | None = option("--sort FIELD[:desc]", "Order all keyword matches by a field."),
    collapse: str | None = option("--collapse FIELD", "Keep only the first hit for each value."),
    explain: bool = _EXPLAIN,
    hidden: bool = HIDDEN,
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
    summary: bool = flag(
        "--summary", "End --json with a line for the total and the missing words."
    ),
    ranking: dict = RANKING,
) -> None:
    """Find documents by their words and their meaning.

    Operators: "a phrase", "near words"~5, +must, -not, AND, OR, (), prefix*, field:word.
    """
    ranking |= {"passages": passages, "syntax": syntax, "sort": sort, "collapse": collapse}
    with open_for_reading(path, scheduler, hidden) as index:
        results = index.search(query, k, offset=offset, facets=facets, **ranking)
    if k:
        print_results(results, offset, explain, json, query)
    print_summary(results, json, asked=summary or not (k or facets))


def similar(
    path: Path = INDEX_OR_FOLDER,
    id: str = argument("ID", "Or its file's path, or a citation."),
    k: int = K,
    offset: int = _OFFSET,
    explain: bool = _EXPLAIN,
    hidden: bool = HIDDEN,
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
    ranking: dict = RANKING,
) -> None:
    """Find the documents most like one in the index."""
    from gistdex.agent.citations import cited

    with open_for_reading(path, scheduler, hidden) as index:
        results = index.similar(cited(index, id).document.id, k, offset=offset, **ranking)
    print_results(results, offset, explain, json)


def complete(
    path: Path = INDEX_OR_FOLDER,
    text: str = argument("TEXT"),
    k: int = K,
    where: str | None = WHERE,
    params: dict = PARAMS,
    json: bool = JSON,
) -> None:
    """Suggest words and phrases of the collection that finish a text."""
    with open_for_reading(path) as index:
        for completion in index.complete(text, k, where=where, params=params):
            report(json, {"completion": completion}, completion)


def words(
    path: Path = INDEX_OR_FOLDER,
    word: str = argument("WORD"),
    k: int = K,
    where: str | None = WHERE,
    params: dict = PARAMS,
    json: bool = JSON,
) -> None:
    """List the words that the model has learned to be related to one."""
    with open_for_reading(path) as index:
        for related, score in index.words(word, k, where=where, params=params):
            report(json, {"word": related, "score": score}, f"{score:.2f}  {related}")


def synonyms(
    path: Path = INDEX,
    file: str | None = argument("[FILE]", "Rules in Solr's format; - reads a pipe."),
    reset: bool = flag("--reset", "Remove the stored rules."),
    encoding: str | None = ENCODING,
) -> None:
    """Store the synonyms that every search uses, or print them."""
    with Index.open(path) as index:
        rules = index.synonyms(file, reset=reset, encoding=encoding)
    if file or reset or not rules:
        notice(f"the index has {counted(len(rules), 'synonym rule')}")
    else:
        print("\n".join(map(printable, rules)))
