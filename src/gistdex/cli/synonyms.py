"""The command that keeps an index's synonyms."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gistdex.cli.options import Encoding, IndexPath
from gistdex.cli.output import counted, notice, printable
from gistdex.index import Index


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
