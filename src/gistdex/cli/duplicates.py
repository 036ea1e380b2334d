"""The command that lists near-duplicates."""

from typing import Annotated

from typer import Option, echo, style

from gistdex.cli.options import IndexPath, Json
from gistdex.cli.output import counted, notice, print_json, printable, progress_bars
from gistdex.index import Index

_MOST_SHOWN = 80


def duplicates(
    path: IndexPath,
    overlap: Annotated[
        float, Option(metavar="SHARE", help="The share of their words that copies have in common.")
    ] = 0.85,
    json: Json = False,
) -> None:
    """List groups of documents that are copies, or nearly so."""
    with Index.open(path) as opened:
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
            for document in map(opened.get, group.ids):
                start = " ".join((document.title or document.text[:1000]).split())[:_MOST_SHOWN]
                echo(f"    {style(printable(document.id), dim=True)}  {printable(start)}")
