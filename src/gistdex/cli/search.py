"""The commands that find documents and words."""

import shutil
import textwrap
from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option, echo, style

from gistdex.cli.options import IndexPath, Json, K, Scheduler, with_options
from gistdex.cli.output import notice, print_json, printable
from gistdex.cli.ranking import Facet, Plain, print_alterations, print_facets, ranking_options
from gistdex.index import Index
from gistdex.retrieval.options import RankingOptions
from gistdex.retrieval.results.hits import Hit

Offset = Annotated[int, Option(min=0, metavar="N", help="How many hits to pass over.")]
Explain = Annotated[bool, Option("--explain", help="Show each hit's keyword and semantic parts.")]

_INDENT = " " * 4
_WIDEST = 100
# Private marks for highlights while the text is wrapped; `printable` has removed any of its own.
_OPEN, _CLOSE = "\x01", "\x02"


@with_options(ranking=ranking_options)
def search(
    path: IndexPath,
    query: Annotated[str, Argument(metavar="QUERY")],
    ranking: RankingOptions,
    k: K = 10,
    offset: Offset = 0,
    passages: Annotated[bool, Option("--passages", help="Rank passages, not documents.")] = False,
    plain: Plain = False,
    facet: Facet = None,
    explain: Explain = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find documents by their words and their meaning.

    Operators: "a phrase", "near words"~5, +must, -not, AND, OR, (), prefix*, title:word.
    """
    ranking["syntax"] = not plain
    with Index.open(path, scheduler=scheduler) as opened:
        hits = opened.search(
            query, k, offset=offset, passages=passages, facets=facet or (), **ranking
        )
    print_alterations(hits)
    if k:
        print_hits(hits, offset, explain, json)
    print_facets(hits, json)


@with_options(ranking=ranking_options)
def similar(
    path: IndexPath,
    id: Annotated[str, Argument(metavar="ID")],
    ranking: RankingOptions,
    k: K = 10,
    offset: Offset = 0,
    explain: Explain = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find the documents most like one in the index."""
    with Index.open(path, scheduler=scheduler) as opened:
        hits = opened.similar(id, k, offset=offset, **ranking)
    print_hits(hits, offset, explain, json)


def words(
    path: IndexPath, word: Annotated[str, Argument(metavar="WORD")], k: K = 10, json: Json = False
) -> None:
    """List the words that the model has learned to be related to one."""
    with Index.open(path) as opened:
        related = opened.words(word, k)
    for neighbour, score in related:
        if json:
            print_json({"word": neighbour, "score": score})
        else:
            print(f"{score:.2f}  {printable(neighbour)}")


def print_hits(hits: Sequence[Hit], offset: int, explain: bool, json: bool) -> None:
    if not hits:
        notice("no hits")
    for rank, hit in enumerate(hits, offset + 1):
        if json:
            print_json(hit.to_dict())
            continue
        page = f", page {hit.passage.page}" if hit.passage.page else ""
        title, source = printable(hit.title).strip(), printable(hit.id) + page
        heading = style(source, bold=True)
        if title and title != source:
            heading = f"{style(title, bold=True)}  {style(source, dim=True)}"
        by_meaning = style("  (by meaning)", fg="cyan") if _by_meaning(hit) else ""
        echo(f"{rank:>2}. {heading}{by_meaning}")
        if hit.snippet:
            echo(_highlighted(hit))
        if explain:
            semantic = "none" if hit.semantic is None else f"{hit.semantic:.3f}"
            parts = f"score {hit.score:.3f}, keyword {hit.keyword:.3f}, semantic {semantic}"
            echo(_INDENT + style(parts, dim=True))


def _by_meaning(hit: Hit) -> bool:
    return not hit.keyword and hit.semantic is not None


def _highlighted(hit: Hit) -> str:
    text = printable(hit.snippet)
    for start, end in reversed(hit.highlights):
        text = f"{text[:start]}{_OPEN}{text[start:end]}{_CLOSE}{text[end:]}"
    width = max(20, min(shutil.get_terminal_size().columns, _WIDEST))
    wrapped = textwrap.fill(text, width, initial_indent=_INDENT, subsequent_indent=_INDENT)
    before, after = style(_OPEN, fg="yellow", bold=True).split(_OPEN)
    return wrapped.replace(_OPEN, before).replace(_CLOSE, after)
