"""The commands that keep standing queries, and that filter documents by them."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from gistdex.cli.options import Encoding, IndexPath, Json, reading_options, with_options
from gistdex.cli.output import counted, notice, print_json, print_table, printable, progress_bars
from gistdex.cli.ranking import ranking_options
from gistdex.errors import UsageError
from gistdex.formats.options import ReadingOptions
from gistdex.index import Index
from gistdex.query.options import RankingOptions

if TYPE_CHECKING:
    from gistdex.tasks.watches.watch import Match, Watch

_WIDEST_QUERY = 60

Name = Annotated[str, Argument(metavar="NAME")]
Query = Annotated[str, Argument(metavar="[QUERY]", help="Words, or query syntax.")]
Like = Annotated[list[str] | None, Option(metavar="ID", help="An example document; repeatable.")]
Where = Annotated[str | None, Option(metavar="EXPR", help="A filter that a match must pass.")]
Threshold = Annotated[
    float | None,
    Option(metavar="T", help="The least score that matches; the best so far scores about 1."),
]
Plain = Annotated[bool, Option("--plain", help="Read QUERY as words, not syntax.")]


def add(
    path: IndexPath,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Alone, also the query.")] = None,
    query: Query = "",
    like: Like = None,
    file: Annotated[
        str | None, Option(metavar="QUERIES", help="A watch for each query, named by its id.")
    ] = None,
    where: Where = None,
    threshold: Threshold = None,
    plain: Plain = False,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Add a watch, or replace the one of that name. Says how many documents would match."""
    from gistdex.evaluation.files import read_queries

    if (name is None) == (file is None) or (file and like):
        raise UsageError("give either NAME with a QUERY or --like, or else --file QUERIES")
    with Index.open(path) as index, progress_bars() as progress:
        if name is None:
            queries = read_queries(file or "", encoding)
            added = index.add_watches(queries, where=where, threshold=threshold, progress=progress)
        else:
            query = query or ("" if like or where else name)
            added = [
                index.add_watch(
                    name, query, like=like or (), where=where, threshold=threshold, syntax=not plain
                )
            ]
        documents = len(index)
    if json or file:
        _print_watches(added, json)
    else:
        _print_outlook(added[0], documents)


def preview(
    path: IndexPath,
    query: Query = "",
    like: Like = None,
    where: Where = None,
    threshold: Threshold = None,
    plain: Plain = False,
    k: Annotated[int, Option("-k", min=0, help="How many matches to show.")] = 10,
    json: Json = False,
) -> None:
    """Show which of the indexed documents a watch would match, without adding it."""
    with Index.open(path) as index:
        found = index.preview_watch(
            query, like=like or (), where=where, threshold=threshold, syntax=not plain, k=k
        )
    if json:
        print_json(found.to_dict())
        return
    documents = counted(found.documents, "document")
    print(
        f"{found.would_match:,} of {documents} would match, at a threshold of {found.threshold:g}"
    )
    for heading, listed in ("best matches", found.matches), ("near misses", found.near_misses):
        if listed:
            print(f"{heading}:")
        for match in listed:
            print(printable(f"  {match.score:.2f}  {match.id}  {match.title}"))


def edit(
    path: IndexPath,
    name: Name,
    query: Annotated[str | None, Argument(metavar="[QUERY]", help="Its new query.")] = None,
    rename: Annotated[str | None, Option(metavar="NEW", help="Its new name.")] = None,
    like: Annotated[
        list[str] | None, Option(metavar="ID", help="Its examples; repeatable, or '' for none.")
    ] = None,
    where: Annotated[str | None, Option(metavar="EXPR", help="Its filter, or '' for none.")] = None,
    threshold: Annotated[str | None, Option(metavar="T", help="A number, or default.")] = None,
    plain: Plain = False,
    rematch: Annotated[
        bool, Option("--rematch", help="Judge its documents again, with the present model.")
    ] = False,
    json: Json = False,
) -> None:
    """Change a watch, and keep its matches. What is not given stays as it is."""
    with Index.open(path) as index:
        watch = index.edit_watch(
            name,
            new_name=rename,
            query=query,
            like=[id for id in like if id] if like else None,
            where=where,
            threshold=_threshold(threshold),
            syntax=not plain if plain or query is not None else None,
            rematch=rematch,
        )
        documents = len(index)
    if json:
        print_json(watch.to_dict())
    else:
        _print_outlook(watch, documents)


def list_(path: IndexPath, json: Json = False) -> None:
    """List the watches."""
    with Index.open(path) as index:
        watches = index.watches()
    if watches:
        _print_watches(watches, json)
    else:
        notice("there are no watches: add one with watch add")


def remove(path: IndexPath, name: Name) -> None:
    """Remove a watch. For seven days, watch restore can bring it back."""
    with Index.open(path) as index:
        index.remove_watch(name)
    print(f"removed {name!r}")


def restore(path: IndexPath, name: Name) -> None:
    """Bring back a removed watch, with its matches."""
    with Index.open(path) as index:
        index.restore_watch(name)
    print(f"restored {name!r}")


def matches(
    path: IndexPath,
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Only this watch's.")] = None,
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Look at what was indexed after 2024-12-31, say, or 7d ago."),
    ] = None,
    json: Json = False,
) -> None:
    """List what each watch has matched among the documents indexed after it, newest first."""
    with Index.open(path) as index:
        found = index.watch_matches(name, since=since)
    _print_matches(found, json)
    if not found:
        notice("no watch has matched a document " + ("in that time" if since else "yet"))


def group() -> Typer:
    watch = Typer(help="Keep standing queries, and see what they matched.", no_args_is_help=True)
    for command in add, preview, edit, list_, remove, restore, matches:
        watch.command(command.__name__.rstrip("_"))(command)
    return watch


@with_options(reading=reading_options, ranking=ranking_options)
def filter(
    path: IndexPath,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Files, folders, or - for a live stream.")
    ],
    reading: ReadingOptions,
    ranking: RankingOptions,
    every_pair: Annotated[bool, Option("--all", help="Ignore the thresholds.")] = False,
    json: Json = False,
) -> None:
    """Match new documents against the watches, without indexing them."""
    from threadpoolctl import threadpool_limits

    # Between small products, BLAS's threads would only spin.
    with Index.open(path) as index, threadpool_limits(1):
        found = index.filter(sources=sources, all=every_pair, reading=reading, **ranking)
        _print_matches(found, json)


def _threshold(text: str | None) -> float | Literal["default"] | None:
    if text is None:
        return None
    try:
        return "default" if text == "default" else float(text)
    except ValueError:
        raise UsageError(f"--threshold is a number or default, not {text!r}") from None


def _print_outlook(watch: "Watch", documents: int) -> None:
    print(
        f"watching {watch.name!r}: {watch.would_match:,} of {counted(documents, 'document')} "
        f"so far would match, at a threshold of {watch.threshold:g}"
    )


def _print_watches(watches: "Sequence[Watch]", json: bool) -> None:
    if json:
        for watch in watches:
            print_json(watch.to_dict())
        return
    rows = [(w.name, _described(w), f"{w.threshold:g}", f"{w.would_match:,}") for w in watches]
    print_table(["name", "watching for", "threshold", "would match"], rows, text_columns=2)


def _described(watch: "Watch") -> str:
    like = watch.like and f"like {', '.join(watch.like)}"
    parts = watch.query, like, watch.where and f"where {watch.where}"
    text = " ".join("; ".join(part for part in parts if part).split())
    return text if len(text) <= _WIDEST_QUERY else text[: _WIDEST_QUERY - 1] + "…"


def _print_matches(found: "Iterable[Match]", json: bool) -> None:
    """Each is sent on at once, since the next may be hours away."""
    for match in found:
        if json:
            print_json(match.to_dict())
        else:
            cells = match.added, match.watch, match.id, f"{match.score:.2f}", match.title
            print("\t".join(printable(cell) for cell in cells if cell is not None))
        sys.stdout.flush()
