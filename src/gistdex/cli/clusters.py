"""The command that groups the documents by subject."""

import sys
from typing import Annotated

from typer import Option

from gistdex.cli.options import IndexPath, Json
from gistdex.cli.output import print_json, print_table, progress_bars
from gistdex.index import Index

_WIDEST_TITLE = 50


def clusters(
    path: IndexPath,
    n: Annotated[
        int | None, Option("-n", min=1, help="How many; by default it suits the index's size.")
    ] = None,
    csv: Annotated[bool, Option("--csv", help="Print each document with its cluster.")] = False,
    json: Json = False,
) -> None:
    """Group the documents by subject, and name each group by its distinctive words."""
    from gistdex._util.spreadsheet import write_csv
    from gistdex.tasks.clusters import COLUMNS

    with Index.open(path) as index, progress_bars() as progress:
        found = index.clusters(n, progress=progress)
    if json:
        for cluster in found:
            print_json(cluster.to_dict())
    elif csv:
        write_csv(sys.stdout, COLUMNS, found.rows())
    else:
        rows = [(one.name, one.titles[0][:_WIDEST_TITLE], f"{one.size:,}") for one in found]
        print_table(("cluster", "most typical", "documents"), rows, text_columns=2)
