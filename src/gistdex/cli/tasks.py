"""The commands that work on a whole collection: they match, group and draw its documents."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo, style

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import (
    IndexOrFolder,
    Json,
    Scheduler,
    reading_options,
    with_options,
)
from gistdex.cli.output import counted, notice, print_json, print_table, printable, progress_bars
from gistdex.cli.ranking import ranking_options
from gistdex.formats.options import ReadingOptions
from gistdex.index import Index
from gistdex.query.options import RankingOptions

_MOST_SHOWN = 80
_WIDEST_CELL = 40
_WIDEST_TITLE = 50


def duplicates(
    path: IndexOrFolder,
    overlap: Annotated[
        float, Option(metavar="SHARE", help="The share of their words that copies have in common.")
    ] = 0.85,
    json: Json = False,
) -> None:
    """List groups of documents that are copies, or nearly so."""
    with open_for_reading(path) as opened:
        with progress_bars() as progress:
            groups = opened.duplicates(overlap=overlap, progress=progress)
        if not groups:
            notice("no duplicates")
        for group in groups:
            if json:
                print_json(group._asdict())
                continue
            heading = f"{counted(len(group.ids), 'document')}, {group.overlap:.0%} in common"
            echo(style(heading, bold=True))
            for document in [opened.get(id) for id in group.ids]:
                start = " ".join((document.title or document.text[:1000]).split())[:_MOST_SHOWN]
                echo(f"    {style(printable(document.id), dim=True)}  {printable(start)}")


@with_options(reading=reading_options, ranking=ranking_options)
def join(
    path: IndexOrFolder,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="The rows to match.")],
    reading: ReadingOptions,
    ranking: RankingOptions,
    k: Annotated[int, Option("-k", min=1, help="How many matches for each row.")] = 1,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Find each row's best matches in the index. Into a file or a pipe, it prints CSV."""
    from gistdex._util.spreadsheet import write_csv
    from gistdex.tasks.join import Pair

    with open_for_reading(path, scheduler=scheduler) as index:
        with progress_bars() as progress:
            pairs = index.join(k=k, sources=sources, progress=progress, **reading, **ranking)
        if json:
            for pair in pairs:
                print_json(pair.to_dict())
        elif sys.stdout.isatty():
            rows = [(p.query, p.id or "no match", _opening(index, p.id)) for p in pairs]
            shortened = [[cell[:_WIDEST_CELL] for cell in row] for row in rows]
            print_table(("row", "match", ""), shortened, text_columns=3)
        else:
            write_csv(sys.stdout, Pair._fields, pairs)


def _opening(index: Index, id: str | None) -> str:
    document = index.get(id) if id else None
    return (document.title or document.text) if document else ""


def clusters(
    path: IndexOrFolder,
    n: Annotated[
        int | None, Option("-n", min=1, help="How many; by default it suits the index's size.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print each document with its cluster.")] = False,
    json: Json = False,
) -> None:
    """Group the documents by subject, and name each group by its distinctive words."""
    from gistdex._util.spreadsheet import write_csv
    from gistdex.tasks.clusters import COLUMNS

    with open_for_reading(path) as index, progress_bars() as progress:
        found = index.clusters(n, progress=progress)
    if json:
        for cluster in found:
            print_json(cluster.to_dict())
    elif csv:
        write_csv(sys.stdout, COLUMNS, found.rows())
    else:
        rows = [(one.name, one.titles[0][:_WIDEST_TITLE], f"{one.size:,}") for one in found]
        print_table(("cluster", "most typical", "documents"), rows, text_columns=2)


def map(
    path: IndexOrFolder,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="Write .html, .png or .csv.")
    ],
    field: Annotated[
        str | None, Option(metavar="F", help="Colour by this field, and not by the labels.")
    ] = None,
    colour: Annotated[
        Literal["label", "region"] | None,
        Option(
            "--colour",
            "--color",
            metavar="label|region",
            help="By default label, if there are labels.",
        ),
    ] = None,
    layout: Annotated[
        Literal["neighbours", "model", "deep"],
        Option(
            metavar="neighbours|model|deep",
            help="Place by broad topics, by the index's model, or by a 2-unit layer that learns "
            "from labels.",
        ),
    ] = "neighbours",
    title: Annotated[
        str | None, Option(metavar="TEXT", help="The heading; by default the index's name.")
    ] = None,
    with_words: Annotated[
        bool,
        Option("--with-words", help="Let the page search the text, and so hold all its words."),
    ] = False,
) -> None:
    """Draw the collection in two dimensions, with each region named by its distinctive words."""
    from gistdex._util.files import suffix_among
    from gistdex.tasks.map.map import SUFFIXES

    suffix_among(output, SUFFIXES)
    with open_for_reading(path) as index, progress_bars() as progress:
        drawn = index.map(
            field=field, colour=colour, layout=layout, with_words=with_words, progress=progress
        )
    drawn.save(output, title)
    documents, regions = counted(len(drawn.ids), "document"), counted(len(drawn.regions), "region")
    notice(f"wrote {documents} in {regions} to {output}")
