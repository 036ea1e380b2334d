"""The commands that describe an index and keep it sound."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import IndexOrFolder, IndexPath, Json, Language, Scheduler, SearchedFields
from gistdex.cli.output import print_json, print_table, printable, progress_bars
from gistdex.index import Index


def info(path: IndexOrFolder, json: Json = False) -> None:
    """Show what the index holds, and its size on disk."""
    from rich.filesize import decimal

    with open_for_reading(path) as opened:
        facts = opened.info()
    if json:
        print_json(facts)
        return
    facts["bytes"] = {part: decimal(size) for part, size in facts["bytes"].items() if size}
    rows = [(name.replace("_", " "), _shown(value)) for name, value in facts.items()]
    print_table(("", ""), [row for row in rows if row[1]], text_columns=2)


def check(
    path: IndexPath,
    repair: Annotated[
        bool, Option("--repair", help="First rebuild all that is derived from the documents.")
    ] = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Check that the keyword index and the codes agree with the stored documents."""
    with Index.open(path, scheduler=scheduler) as opened, progress_bars() as progress:
        problems = opened.check(repair=repair, progress=progress)
    if json:
        print_json({"problems": problems})
    else:
        print("\n".join(map(printable, problems)) or "ok")
    if problems:
        raise Exit(1)


def compact(path: IndexPath, scheduler: Scheduler = None) -> None:
    """Give back the space of deleted and replaced documents."""
    with Index.open(path, scheduler=scheduler) as opened, progress_bars() as progress:
        opened.compact(progress=progress)


def reanalyse(
    path: IndexPath,
    language: Language = None,
    search: SearchedFields = None,
    scheduler: Scheduler = None,
) -> None:
    """Change the language or the searched fields, and analyse the documents again."""
    with Index.open(path, scheduler=scheduler) as opened, progress_bars() as progress:
        opened.reanalyse(language, search or None, progress=progress)


def backup(
    path: IndexPath,
    target: Annotated[Path, Argument(help="A new or empty folder.", show_default=False)],
) -> None:
    """Copy the whole index as of one moment, while others go on using it."""
    with Index.open(path, read_only=True) as opened, progress_bars() as progress:
        opened.backup(target, progress=progress)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {part}" for key, part in value.items())
    return f"{value:,}" if isinstance(value, int) else str(value or "none")
