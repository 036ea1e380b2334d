"""The commands that put documents in, learn from them, and take them out."""

import shutil
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Exit, Option

from gistdex.cli.options import IndexPath, Json, Scheduler, pairs, reading_options, with_options
from gistdex.cli.output import counted, notice, print_json, progress_bars
from gistdex.errors import GistdexError, LockedError
from gistdex.index import Index
from gistdex.sources.options import ReadingOptions

Ids = Annotated[list[str], Argument(metavar="ID...")]


@with_options(reading=reading_options)
def index(
    path: IndexPath,
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Files, folders, or -.")],
    reading: ReadingOptions,
    language: Annotated[
        str | None, Option(metavar="NAME", help="The documents' language; guessed by default.")
    ] = None,
    no_learn: Annotated[bool, Option("--no-learn", help="Only add the documents.")] = False,
    prune: Annotated[
        bool, Option("--prune", help="Drop documents that have gone from these sources.")
    ] = False,
    yes: Annotated[bool, Option("--yes", help="Let --prune drop over a fifth.")] = False,
    skip_bad: Annotated[
        bool, Option("--skip-bad", help="Report bad files, rows and repeated ids; add the rest.")
    ] = False,
    shards: Annotated[
        int | None, Option(metavar="N", help="Spread a new index over this many shards.")
    ] = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Add or update documents, and learn from them. Creates the index if need be."""
    is_new = not path.exists()
    opened = Index.create(path, exist_ok=True, shards=shards, scheduler=scheduler)
    with opened, progress_bars() as progress:
        try:
            changes = opened.index(
                *sources, language=language, learn=not no_learn, prune=prune, yes=yes,
                skip_bad=skip_bad, progress=progress, **reading,
            )  # fmt: skip
        except GistdexError as error:
            if is_new and not isinstance(error, LockedError) and not len(opened):
                opened.close()
                shutil.rmtree(path)
            raise
    for problem in changes.problems:
        notice(f"skipped {problem}")
    counts = asdict(changes)
    del counts["problems"]
    if json:
        print_json(counts)
    else:
        print(", ".join(f"{n:,} {name}" for name, n in counts.items() if n or name == "added"))
    if changes.skipped and not skip_bad:
        raise Exit(1)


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


def get(path: IndexPath, ids: Ids, json: Json = False) -> None:
    """Print documents, always as JSON Lines."""
    with Index.open(path) as opened:
        for document in [opened.get(document_id) for document_id in ids]:
            print_json(document.to_dict())


def delete(path: IndexPath, ids: Ids, json: Json = False) -> None:
    """Delete documents. An unknown id is no error."""
    with Index.open(path) as opened:
        deleted = opened.delete(ids)
    if json:
        print_json({"deleted": deleted})
    else:
        print(f"{deleted:,} deleted")


def export(path: IndexPath, json: Json = False) -> None:
    """Print every document, always as JSON Lines that `index` restores."""
    with Index.open(path) as opened:
        for document in opened.export():
            print_json(document.to_dict())
