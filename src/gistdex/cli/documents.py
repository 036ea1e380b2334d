"""The commands that put documents in, learn from them, and take them out."""

import shlex
import shutil
import signal
import sys
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from gistdex.cli.folders import open_for_reading
from gistdex.cli.options import (
    IndexOrFolder,
    IndexPath,
    Json,
    Language,
    Scheduler,
    SearchedFields,
    pairs,
    reading_options,
    with_options,
)
from gistdex.cli.output import counted, notice, print_json, print_table, progress_bars
from gistdex.errors import GistdexError, LockedError, UsageError
from gistdex.formats.options import ReadingOptions
from gistdex.index import Index
from gistdex.ingest.folders import commonest_reasons
from gistdex.store.store import exists

if TYPE_CHECKING:
    from gistdex.ingest.changes import Changes
    from gistdex.ingest.sources import Source

Ids = Annotated[list[str], Argument(metavar="ID...")]


def _choosing(name: str, about: str, metavar: str | None = None) -> Any:
    return Option(name, metavar=metavar, help=about, rich_help_panel="Choosing files")


def choosing_options(
    include: Annotated[
        list[str] | None, _choosing("--include", "Read only such files; repeatable.", "GLOB")
    ] = None,
    exclude: Annotated[
        list[str] | None, _choosing("--exclude", "Leave out such files; repeatable.", "GLOB")
    ] = None,
    ignore: Annotated[
        bool | None, _choosing("--ignore/--no-ignore", "Whether to leave out what git ignores.")
    ] = None,
    hidden: Annotated[
        bool | None, _choosing("--hidden/--no-hidden", "Read hidden files too, but no secrets.")
    ] = None,
    follow_links: Annotated[
        bool | None, _choosing("--follow-links/--no-follow-links", "Follow links out of a folder.")
    ] = None,
    keep: Annotated[
        bool | None, _choosing("--keep/--no-keep", "Files that have gone stay searchable.")
    ] = None,
) -> dict[str, Any]:
    patterns = {"include": include or None, "exclude": exclude or None}
    return patterns | {
        "ignore": ignore,
        "hidden": hidden,
        "follow_links": follow_links,
        "keep": keep,
    }


@with_options(reading=reading_options, choice=choosing_options)
def index(
    path: IndexPath,
    reading: ReadingOptions,
    choice: dict[str, Any],
    sources: Annotated[
        list[str] | None,
        Argument(metavar="[SOURCE...]", help="Files, folders, or -. By default, all that it has."),
    ] = None,
    prefix: Annotated[
        str | None, Option(metavar="NAME", help="Put this before the ids of these sources.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Let these sources take ids that another has.")
    ] = False,
    language: Language = None,
    search: SearchedFields = None,
    no_learn: Annotated[bool, Option("--no-learn", help="Only add the documents.")] = False,
    pretrained: Annotated[
        bool, Option("--pretrained", help="Join MiniLM to the learned model, from now on.")
    ] = False,
    pretrained_model: Annotated[
        str | None, Option(metavar="NAME", help="Join this ONNX model: a hub name or a folder.")
    ] = None,
    prune: Annotated[
        bool, Option("--prune", help="Drop missing rows too; erase what was set aside.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Let --prune drop over a fifth.")] = False,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Report bad files, rows and repeated ids; add the rest.")
    ] = False,
    follow: Annotated[
        bool, Option("--follow", help="Keep in step with the sources until stopped.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only tell what would change.")] = False,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="List each file passed over, with the reason.")
    ] = False,
    shards: Annotated[
        int | None, Option(metavar="N", help="Spread a new index over this many shards.")
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Bring an index into step with its sources, and learn from them. Creates it if need be."""
    options: dict[str, Any] = {
        **reading, **choice, "prefix": prefix, "language": language, "learn": not no_learn,
        "prune": prune, "yes": yes, "skip_bad": skip_bad, "dry_run": dry_run,
        "search": search or None, "replace": replace,
        "pretrained": pretrained_model or pretrained,
    }  # fmt: skip
    sources, is_new = sources or [], not path.exists()
    if not (sources or exists(path)):
        raise UsageError(
            f"{path} is not an index yet: name one and then what to put in it, as in "
            "gistdex index notes.gdx notes/"
        )
    place = None if is_new and dry_run else path
    with Index.create(place, exist_ok=True, shards=shards, scheduler=scheduler) as opened:
        try:
            with progress_bars() as progress:
                if follow:
                    runs = opened.follow(*sources, progress=progress, **options)
                    changes = next(runs)
                else:
                    changes = opened.index(*sources, progress=progress, **options)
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
        elif changes.skipped and not skip_bad:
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
        listed = {"passed_over": [one._asdict() for one in changes.passed_over]} if verbose else {}
        print_json({**changes.counts, **({"without_text": blank} if blank else {}), **listed})
    else:
        counts = changes.counts.items()
        summary = ", ".join(
            f"{n:,} {name.replace('_', ' ')}" for name, n in counts if n or name == "added"
        )
        scans = " and ".join(counted(count, what[:-1]) for what, count in blank.items())
        print(summary + (scans and f"; no text in {scans}: --ocr reads scans"))
    sys.stdout.flush()


@with_options(reading=reading_options)
def update(
    path: IndexPath,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Rows of an id and fields, or - for a pipe.")
    ],
    reading: ReadingOptions,
    json: Json = False,
) -> None:
    """Change some fields of documents, and keep the rest. In JSON, null removes a field."""
    with Index.open(path) as opened, progress_bars() as progress:
        changes = opened.update(sources=sources, progress=progress, **reading)
    if json:
        print_json(changes.counts)
    else:
        print(f"{changes.replaced:,} replaced, {changes.unchanged:,} unchanged")


def sources(path: IndexPath, json: Json = False) -> None:
    """List what was indexed from where, with counts."""
    with Index.open(path) as opened:
        found = opened.sources()
    if json:
        for source in found:
            print_json(source.to_dict())
    else:
        rows = ([source.name, _flags(source), f"{source.documents:,}"] for source in found)
        print_table(["source", "options", "documents"], rows, text_columns=2)


def _flags(source: "Source") -> str:
    flags = ["--prefix", source.prefix] if source.prefix else []
    flags += [word for glob in source.include for word in ("--include", glob)]
    flags += [word for glob in source.exclude for word in ("--exclude", glob)]
    flags += {None: [], True: ["--ignore"], False: ["--no-ignore"]}[source.ignore]
    switches = {
        "--hidden": source.hidden,
        "--follow-links": source.follow_links,
        "--keep": source.keep,
    }
    flags += [flag for flag, is_set in switches.items() if is_set]
    for name, value in source.reading.items():
        if name == "types":
            name, value = "type", [f"{field}={kind}" for field, kind in value.items()]
        for one in value if isinstance(value, list) else [value]:
            flag = "--" + "no-" * (one is False) + name.replace("_", "-")
            flags += [flag] if isinstance(one, bool) else [flag, one]
    return shlex.join(flags)


def learn(
    path: IndexPath,
    model: Annotated[
        str | None, Option(metavar="NAME", help="One of those that `gistdex models` lists.")
    ] = None,
    bits: Annotated[
        int | None,
        Option(metavar="N", help="Bits in a code: a multiple of 8 from 16 to 512; 0 keeps reals."),
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option("--from", metavar="SOURCE", help="Learn from documents that are not indexed."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting of the model, or codes=sparse."),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="The same seed gives the same model.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Train with torch there, such as on cuda.")
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Learn the model again. What is not given stays as it was last time."""
    with Index.open(path, scheduler=scheduler) as opened:
        with progress_bars() as progress:
            learned = opened.learn(
                model, bits=bits, settings=pairs("--set", settings), seed=seed,
                sources=sources or (), device=device, progress=progress,
            )  # fmt: skip
        info = opened.info()
    if json:
        print_json(info)
    elif learned:
        print(
            f"learned {info['model']}: {counted(info['vocabulary'], 'word')}, "
            f"{counted(info['passages'], 'passage')} at {info['code_bytes']} bytes each"
        )


def get(path: IndexOrFolder, ids: Ids, json: Json = False) -> None:
    """Print documents, always as JSON Lines. A file's path or a citation serves as an id."""
    from gistdex.agent.citations import cited

    with open_for_reading(path) as opened:
        for document in [cited(opened, id).document for id in ids]:
            print_json(document.to_dict())


def delete(
    path: IndexPath,
    ids: Annotated[list[str] | None, Argument(metavar="[ID...]")] = None,
    where: Annotated[
        str | None, Option(metavar="EXPR", help="Delete those that pass this filter.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Delete those from this source.")
    ] = None,
    json: Json = False,
) -> None:
    """Delete documents, by id or else by filter and source. An unknown id is no error."""
    if not ids and where is None and source is None:
        raise UsageError("nothing says which documents to delete: give ids, --where or --source")
    with Index.open(path) as opened:
        unknown = [id for id in ids or () if id not in opened]
        deleted = opened.delete(ids or (), where=where, source=source)
    if unknown:
        notice(
            f"{counted(len(unknown), 'id')} not in search, such as {unknown[0]!r}: get and export "
            "show ids, and --where takes the rows of a file or the files of a folder"
        )
    if json:
        print_json({"deleted": deleted})
    else:
        print(f"{deleted:,} deleted")


def export(path: IndexOrFolder, json: Json = False) -> None:
    """Print every document, always as JSON Lines that `index` restores."""
    with open_for_reading(path) as opened:
        for document in opened.export():
            print_json(document.to_dict())
