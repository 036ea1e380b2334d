"""The commands that put documents in, list them, and take them out."""

import shlex
import shutil
import signal
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from gistdex.cli import options
from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import INDEX, INDEX_OR_FOLDER, JSON, READING
from gistdex.cli.output import counted, notice, print_json, print_table, progress_bars, report
from gistdex.cli.parameters import argument, flag, group, option, repeatable, unless
from gistdex.errors import GistdexError, LockedError, UsageError
from gistdex.index import Index
from gistdex.ingest.folders import commonest_reasons
from gistdex.store.store import exists

if TYPE_CHECKING:
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.sources import Source


class _Choosing:
    include: list[str] = repeatable("--include GLOB", "Read only such files.")
    exclude: list[str] = repeatable("--exclude GLOB", "Leave out such files.")
    ignore: bool = option("--ignore/--no-ignore", "Whether to leave out what git ignores.")
    hidden: bool = option("--hidden/--no-hidden", "Read hidden files too, but no secrets.")
    follow_links: bool = option("--follow-links/--no-follow-links", "Follow links out of a folder.")
    keep: bool = option("--keep/--no-keep", "Files that have gone stay searchable.")


class _Indexing:
    prefix: str = option("--prefix NAME", "Put this before the ids of these sources.")
    replace: bool = flag("--replace", "Let these sources take ids that another has.")
    language: str = options.LANGUAGE
    search: list[str] = options.SEARCHED_FIELDS
    learn: bool = unless("--no-learn", "Only add the documents.")
    pretrained: bool = flag("--pretrained", "Join MiniLM to the learned model, from now on.")
    model: str = option("--pretrained-model NAME", "Join this ONNX model: a hub name or a folder.")
    prune: bool = flag("--prune", "Drop missing rows too; erase what was set aside.")
    yes: bool = flag("--yes", "Let --prune drop over a fifth.")
    skip_bad: bool = flag("--skip-bad", "Report bad files, rows and repeated ids; add the rest.")
    dry_run: bool = flag("--dry-run", "Only tell what would change.")


def index(
    path: Path = INDEX,
    sources: list[str] = argument("[SOURCE...]", "Files, folders, or -. By default, all its own."),
    given: dict = group(_Indexing),
    follow: bool = flag("--follow", "Keep in step with the sources until stopped."),
    verbose: bool = flag("--verbose -v", "List each file passed over, with the reason."),
    shards: int | None = option("--shards N", "Spread a new index over this many shards."),
    scheduler: str | None = options.SCHEDULER,
    json: bool = JSON,
    choice: dict = group(_Choosing, "Choosing files"),
    reading: dict = READING,
) -> None:
    """Bring an index into step with its sources, and learn from them. Creates it if need be."""
    given |= choice | reading
    if model := given.pop("model", None):
        given["pretrained"] = model
    is_new = not path.exists()
    if not (sources or exists(path)):
        raise UsageError(
            f"{path} is not an index yet: name one and then what to put in it, as in "
            "gistdex index notes.gdx notes/"
        )
    place = None if is_new and "dry_run" in given else path
    with Index.create(place, exist_ok=True, shards=shards, scheduler=scheduler) as opened:
        try:
            with progress_bars() as progress:
                if follow:
                    runs = opened.follow(*sources, progress=progress, **given)
                    changes = next(runs)
                else:
                    changes = opened.index(*sources, progress=progress, **given)
        except GistdexError as error:
            if place and is_new and not isinstance(error, LockedError) and not len(opened):
                opened.close()
                shutil.rmtree(path)
            raise
        _report(changes, verbose, json)
        if follow:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt), closing(runs):
                notice("following changes; Ctrl-C stops")
                for changes in runs:
                    _report(changes, verbose, json)
        elif changes.skipped and "skip_bad" not in given:
            raise Exit(1)


def _report(changes: "Changes", verbose: bool, json: bool) -> None:
    for problem in changes.problems:
        notice(f"skipped {problem}")
    if verbose:
        for name, reason in changes.passed_over:
            notice(f"passed over {name}: {reason}")
    elif changes.passed_over:
        notice(f"passed over: {commonest_reasons(changes.passed_over)}. --verbose lists each")
    blank = {what: count for what, count in changes.without_text.items() if count}
    if json:
        listed = {"passed_over": changes.passed_over} if verbose else {}
        print_json({**changes.counts, **({"without_text": blank} if blank else {}), **listed})
    else:
        counts = changes.counts.items()
        summary = ", ".join(
            f"{n:,} {name.replace('_', ' ')}" for name, n in counts if n or name == "added"
        )
        scans = " and ".join(counted(count, what[:-1]) for what, count in blank.items())
        print(summary + (scans and f"; no text in {scans}: --ocr reads scans"))
    sys.stdout.flush()


def update(
    path: Path = INDEX,
    sources: list[str] = argument("SOURCE...", "Rows of an id and fields, or - for a pipe."),
    json: bool = JSON,
    reading: dict = READING,
) -> None:
    """Change some fields of documents, and keep the rest. In JSON, null removes a field."""
    with Index.open(path) as opened, progress_bars() as progress:
        changes = opened.update(sources=sources, progress=progress, **reading)
    report(json, changes.counts, f"{changes.replaced:,} replaced, {changes.unchanged:,} unchanged")


def sources(path: Path = INDEX, json: bool = JSON) -> None:
    """List what was indexed from where, with counts."""
    with Index.open(path) as opened:
        found = opened.sources()
    if json:
        print_json(*found)
    else:
        rows = ([source.name, _flags(source), f"{source.documents:,}"] for source in found)
        print_table(["source", "options", "documents"], rows, text_columns=2)


def _flags(source: "Source") -> str:
    """The options that a source remembers, as they would be typed."""
    own, flags = source.to_dict(), list[str]()
    chosen = {name: own[name] for name in ["prefix", *_Choosing.__annotations__]}
    # Only `ignore` is on by default, so only it is shown when it is off.
    chosen = {name: v for name, v in chosen.items() if v or (name, v) == ("ignore", False)}
    for name, value in (chosen | source.reading).items():
        if name == "types":
            name, value = "type", [f"{field}={kind}" for field, kind in value.items()]
        for one in value if isinstance(value, list) else [value]:
            flag = "--" + "no-" * (one is False) + name.replace("_", "-")
            flags += [flag] if isinstance(one, bool) else [flag, one]
    return shlex.join(flags)


def get(
    path: Path = INDEX_OR_FOLDER, ids: list[str] = argument("ID..."), json: bool = JSON
) -> None:
    """Print documents, always as JSON Lines. A file's path or a citation serves as an id."""
    from gistdex.agent.citations import cited

    with open_for_reading(path) as opened:
        print_json(*(cited(opened, id).document for id in ids))


def delete(
    path: Path = INDEX,
    ids: list[str] = argument("[ID...]"),
    where: str | None = option("--where EXPR", "Delete those that pass this filter."),
    source: str | None = option("--source NAME", "Delete those from this source."),
    json: bool = JSON,
) -> None:
    """Delete documents, by id or else by filter and source. An unknown id is no error."""
    if not ids and where is None and source is None:
        raise UsageError("nothing says which documents to delete: give ids, --where or --source")
    with Index.open(path) as opened:
        unknown = [id for id in ids if id not in opened]
        deleted = opened.delete(ids, where=where, source=source)
    if unknown:
        notice(
            f"{counted(len(unknown), 'id')} not in search, such as {unknown[0]!r}: get and export "
            "show ids, and --where takes the rows of a file or the files of a folder"
        )
    report(json, {"deleted": deleted}, f"{deleted:,} deleted")


def export(path: Path = INDEX_OR_FOLDER, json: bool = JSON) -> None:
    """Print every document, always as JSON Lines that `index` restores."""
    with open_for_reading(path) as opened:
        for document in opened.export():
            print_json(document)
