"""The command that matches a table's rows with the index."""

import sys
from typing import Annotated

from typer import Argument, Option

from gistdex.cli.options import IndexPath, Json, Scheduler, reading_options, with_options
from gistdex.cli.output import print_json, print_table, progress_bars
from gistdex.cli.ranking import ranking_options
from gistdex.formats.options import ReadingOptions
from gistdex.index import Index
from gistdex.query.options import RankingOptions

_WIDEST_CELL = 40


@with_options(reading=reading_options, ranking=ranking_options)
def join(
    path: IndexPath,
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

    with Index.open(path, scheduler=scheduler) as index:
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
