"""The commands that work on a whole collection: they match, group and draw its documents."""

import sys
from pathlib import Path
from typing import Literal

from typer import echo, style

from gistdex._util.files import suffix_among
from gistdex._util.spreadsheet import write_csv
from gistdex.cli.folders import open_for_reading, refuse_to_overwrite
from gistdex.cli.options import INDEX_OR_FOLDER, JSON, RANKING, READING, SCHEDULER
from gistdex.cli.output import counted, notice, print_json, print_table, printable, progress_bars
from gistdex.cli.parameters import argument, flag, group, option
from gistdex.index import Index

_MOST_SHOWN = 80
_WIDEST_CELL = 40
_WIDEST_TITLE = 50


def duplicates(
    path: Path = INDEX_OR_FOLDER,
    overlap: float = option(
        "--overlap SHARE", "The share of words that copies have in common.", 0.85
    ),
    json: bool = JSON,
) -> None:
    """List groups of documents that are copies, or nearly so."""
    with open_for_reading(path) as opened:
        with progress_bars() as progress:
            groups = opened.duplicates(overlap=overlap, progress=progress)
        if not groups:
            notice("no duplicates")
        for copies in groups:
            if json:
                print_json(copies)
                continue
            heading = f"{counted(len(copies.ids), 'document')}, {copies.overlap:.0%} in common"
            echo(style(heading, bold=True))
            for document in [opened.get(id) for id in copies.ids]:
                start = " ".join((document.title or document.text[:1000]).split())[:_MOST_SHOWN]
                echo(f"    {style(printable(document.id), dim=True)}  {printable(start)}")


def join(
    path: Path = INDEX_OR_FOLDER,
    sources: list[str] = argument("SOURCE...", "The rows to match."),
    k: int = option("-k N", "How many matches for each row.", 1, min=1),
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
    reading: dict = READING,
    ranking: dict = RANKING,
) -> None:
    """Find each row's best matches in the index. Into a file or a pipe, it prints CSV."""
    from gistdex.tasks.join import Pair

    with open_for_reading(path, scheduler=scheduler) as index:
        with progress_bars() as progress:
            pairs = index.join(k=k, sources=sources, progress=progress, **reading, **ranking)
        if json:
            print_json(*pairs)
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
    path: Path = INDEX_OR_FOLDER,
    n: int | None = option("-n N", "How many; by default it suits the index's size.", min=1),
    csv: bool = flag("--csv", "Print each document with its cluster."),
    json: bool = JSON,
) -> None:
    """Group the documents by subject, and name each group by its distinctive words."""
    from gistdex.tasks.clusters import COLUMNS

    with open_for_reading(path) as index, progress_bars() as progress:
        found = index.clusters(n, progress=progress)
    if json:
        print_json(*found)
    elif csv:
        write_csv(sys.stdout, COLUMNS, found.rows())
    else:
        rows = [(one.name, one.titles[0][:_WIDEST_TITLE], f"{one.size:,}") for one in found]
        print_table(("cluster", "most typical", "documents"), rows, text_columns=2)


class _Drawing:
    field: str = option("--field F", "Colour by this field, and not by the labels.")
    colour: Literal["label", "region"] = option(
        "--colour --color label|region", "By default label, if there are labels."
    )
    layout: Literal["neighbours", "model", "deep"] = option(
        "--layout neighbours|model|deep",
        "Place by broad topics, by the index's model, or by two units that learn from labels.",
        "neighbours",
    )
    with_words: bool = flag("--with-words", "Let the page search the text, and so hold its words.")


def map(
    path: Path = INDEX_OR_FOLDER,
    output: Path = option("-o --output FILE", "Write .html, .png or .csv.", ...),
    title: str | None = option("--title TEXT", "The heading; by default the index's name."),
    given: dict = group(_Drawing),
) -> None:
    """Draw the collection in two dimensions, with each region named by its distinctive words."""
    from gistdex.tasks.map.map import SUFFIXES

    suffix_among(output, SUFFIXES)
    with open_for_reading(path) as index, progress_bars() as progress:
        refuse_to_overwrite(output, index)
        drawn = index.map(**given, progress=progress)
    drawn.save(output, title)
    documents, regions = counted(len(drawn.ids), "document"), counted(len(drawn.regions), "region")
    notice(f"wrote {documents} in {regions} to {output}")
