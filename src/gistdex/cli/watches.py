"""The commands that keep standing queries, and that filter documents by them."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from gistdex.cli.options import ENCODING, INDEX, JSON, RANKING, READING, SYNTAX
from gistdex.cli.output import counted, notice, print_json, print_table, printable, progress_bars
from gistdex.cli.parameters import argument, flag, group, option, repeatable
from gistdex.errors import UsageError
from gistdex.index import Index

if TYPE_CHECKING:
    from gistdex.tasks.watches.watch import Match, Watch

_WIDEST_QUERY = 60
_NAME, _QUERY = argument("NAME"), argument("[QUERY]", "Words, or query syntax.", "")


class _Definition:
    like: list[str] = repeatable("--like ID", "An example document.")
    where: str = option("--where EXPR", "A filter that a match must pass.")
    threshold: float = option(
        "--threshold T", "The least score that matches; the best so far scores about 1."
    )
    syntax: bool = SYNTAX


def add(
    path: Path = INDEX,
    name: str | None = argument("[NAME]", "Alone, also the query."),
    query: str = _QUERY,
    given: dict = group(_Definition),
    file: str | None = option("--file QUERIES", "A watch for each query, named by its id."),
    encoding: str | None = ENCODING,
    json: bool = JSON,
) -> None:
    """Add a watch, or replace the one of that name. Says how many documents would match."""
    from gistdex.evaluation.files import read_queries

    if (name is None) == (file is None) or (file and "like" in given):
        raise UsageError("give either NAME with a QUERY or --like, or else --file QUERIES")
    with Index.open(path) as index, progress_bars() as progress:
        if name is None:
            queries = read_queries(file or "", encoding)
            added = index.add_watches(queries, **given, progress=progress)
        else:
            query = query or ("" if given.get("like") or given.get("where") else name)
            added = [index.add_watch(name, query, **given)]
        documents = len(index)
    if json or file:
        _print_watches(added, json)
    else:
        _print_outlook(added[0], documents)


def preview(
    path: Path = INDEX,
    query: str = _QUERY,
    given: dict = group(_Definition),
    k: int = option("-k N", "How many matches to show.", 10, min=0),
    json: bool = JSON,
) -> None:
    """Show which of the indexed documents a watch would match, without adding it."""
    with Index.open(path) as index:
        found = index.preview_watch(query, **given, k=k)
    if json:
        print_json(found)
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
    path: Path = INDEX,
    name: str = _NAME,
    query: str | None = argument("[QUERY]", "Its new query."),
    rename: str | None = option("--rename NEW", "Its new name."),
    like: list[str] | None = option("--like ID", "Its examples; repeatable, or '' for none."),
    where: str | None = option("--where EXPR", "Its filter, or '' for none."),
    threshold: str | None = option("--threshold T", "A number, or default."),
    syntax: bool = SYNTAX,
    rematch: bool = flag("--rematch", "Judge its documents again, with the present model."),
    json: bool = JSON,
) -> None:
    """Change a watch. Its list then shows what it matches now. What is not given stays."""
    with Index.open(path) as index:
        watch = index.edit_watch(
            name,
            new_name=rename,
            query=query,
            like=[id for id in like if id] if like else None,
            where=where,
            threshold=_threshold(threshold),
            syntax=None if syntax and query is None else syntax,
            rematch=rematch,
        )
        documents = len(index)
    if json:
        print_json(watch)
    else:
        _print_outlook(watch, documents)


def list_(path: Path = INDEX, json: bool = JSON) -> None:
    """List the watches."""
    with Index.open(path) as index:
        watches = index.watches()
    if watches:
        _print_watches(watches, json)
    else:
        notice("there are no watches: add one with watch add")


def remove(path: Path = INDEX, name: str = _NAME) -> None:
    """Remove a watch. For seven days, watch restore can bring it back."""
    with Index.open(path) as index:
        index.remove_watch(name)
    print(f"removed {name!r}")


def restore(path: Path = INDEX, name: str = _NAME) -> None:
    """Bring back a removed watch, with its matches."""
    with Index.open(path) as index:
        index.restore_watch(name)
    print(f"restored {name!r}")


def matches(
    path: Path = INDEX,
    name: str | None = argument("[NAME]", "Only this watch's."),
    since: str | None = option(
        "--since TIME", "What was indexed after 2024-12-31, say, or 7d ago."
    ),
    json: bool = JSON,
) -> None:
    """List what each watch has matched among the documents indexed after it, newest first."""
    with Index.open(path) as index:
        found = index.watch_matches(name, since=since)
    _print_matches(found, json)
    if not found:
        notice("no watch has matched a document " + ("in that time" if since else "yet"))


def filter(
    path: Path = INDEX,
    sources: list[str] = argument("SOURCE...", "Files, folders, or - for a live stream."),
    every_pair: bool = flag("--all", "Ignore the thresholds."),
    json: bool = JSON,
    reading: Any = READING,
    ranking: dict = RANKING,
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
        print_json(*watches)
        return
    rows = [(w.name, _described(w), f"{w.threshold:g}", f"{w.would_match:,}") for w in watches]
    print_table(["name", "watching for", "threshold", "would match"], rows, text_columns=2)


def _described(watch: "Watch") -> str:
    like = watch.like and f"like {', '.join(watch.like)}"
    parts = watch.query, like, watch.where and f"where {watch.where}"
    text = " ".join("; ".join(part for part in parts if part).split())
    return text if len(text) <= _WIDEST_QUERY else text[: _WIDEST_QUERY - 1] + "…"


def _print_matches(found: "Iterable[Match]", json: bool) -> None:
    """Print and flush each match as it comes, since the next may be hours away."""
    for match in found:
        if json:
            print_json(match)
        else:
            cells = match.added, match.watch, match.id, f"{match.score:.2f}", match.title
            print("\t".join(printable(cell) for cell in cells if cell is not None))
        sys.stdout.flush()
