"""The command that draws the collection."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from gistdex.cli.options import IndexPath
from gistdex.cli.output import counted, notice, progress_bars
from gistdex.index import Index


def map(
    path: IndexPath,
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
    with Index.open(path) as index, progress_bars() as progress:
        drawn = index.map(
            field=field, colour=colour, layout=layout, with_words=with_words, progress=progress
        )
    drawn.save(output, title)
    documents, regions = counted(len(drawn.ids), "document"), counted(len(drawn.regions), "region")
    notice(f"wrote {documents} in {regions} to {output}")
