"""The commands that describe an index and keep it sound, and the one that tends the cache."""

from pathlib import Path

from rich.filesize import decimal
from typer import Exit

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import INDEX, INDEX_OR_FOLDER, JSON, LANGUAGE, SCHEDULER, SEARCHED_FIELDS
from gistdex.cli.output import notice, print_json, print_table, progress_bars, report
from gistdex.cli.parameters import argument, flag, option
from gistdex.errors import UsageError
from gistdex.index import Index


def info(path: Path = INDEX_OR_FOLDER, json: bool = JSON) -> None:
    """Show what the index holds, and its size on disk."""
    with open_for_reading(path) as index:
        facts = index.info()
    if json:
        print_json(facts)
        return
    facts["bytes"] = {part: decimal(size) for part, size in facts["bytes"].items() if size}
    rows = [(name.replace("_", " "), _shown(value)) for name, value in facts.items()]
    print_table(("", ""), [row for row in rows if row[1]], text_columns=2)


def _shown(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {part}" for key, part in value.items())
    return f"{value:,}" if isinstance(value, int) else str(value or "none")


def check(
    path: Path = INDEX,
    repair: bool = flag("--repair", "First rebuild all that is derived from the documents."),
    scheduler: str | None = SCHEDULER,
    json: bool = JSON,
) -> None:
    """Check that the keyword index and the codes agree with the stored documents."""
    with Index.open(path, scheduler=scheduler) as index, progress_bars() as progress:
        problems = index.check(repair=repair, progress=progress)
    report(json, {"problems": problems}, *problems or ["ok"])
    if problems:
        raise Exit(1)


def compact(path: Path = INDEX, scheduler: str | None = SCHEDULER) -> None:
    """Give back the space of deleted and replaced documents."""
    with Index.open(path, scheduler=scheduler) as index, progress_bars() as progress:
        index.compact(progress=progress)


def reanalyse(
    path: Path = INDEX,
    language: str | None = LANGUAGE,
    search: list[str] = SEARCHED_FIELDS,
    scheduler: str | None = SCHEDULER,
) -> None:
    """Change the language or the searched fields, and analyse the documents again."""
    with Index.open(path, scheduler=scheduler) as index, progress_bars() as progress:
        index.reanalyse(language, search or None, progress=progress)


def backup(path: Path = INDEX, target: Path = argument("TARGET", "A new or empty folder.")) -> None:
    """Copy the whole index as of one moment, while others go on using it."""
    with Index.open(path, read_only=True) as index, progress_bars() as progress:
        index.backup(target, progress=progress)


def cache(
    remove: Path | None = option("--remove FOLDER", "Remove the index of this folder."),
    clear: bool = flag("--clear", "Remove them all."),
    json: bool = JSON,
) -> None:
    """List or remove the indexes of the plain folders that have been searched."""
    from gistdex import cache

    if remove and clear:
        raise UsageError("--clear removes every index, and --remove one: leave one out")
    if remove or clear:
        for entry in cache.remove(remove):
            notice(f"removed the index of {entry.folder}")
    elif json:
        for entry in cache.entries():
            print_json({"folder": entry.name, "index": str(entry.path), "bytes": entry.size})
    elif entries := cache.entries():
        rows = [(entry.name, str(entry.path), decimal(entry.size)) for entry in entries]
        print_table(("folder", "index", "size"), rows, text_columns=2)
    else:
        notice(f"the cache in {cache.location()} is empty")
