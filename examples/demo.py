"""Index some real text, and show searches in which the codes find what keywords miss.

With no argument the text is the docstrings of Python's standard library. Otherwise it is the files
and folders that are named.
"""

import ast
import logging
import random
import shlex
import shutil
import sys
import sysconfig
import time
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from gistdex import GistdexError, Hit, Index

INDEX = Path("demo.gdx")
QUERIES = ["tarball", "netmask", "variance", "semaphore", "certificate"]
NOT_THE_LIBRARY = {"site-packages", "dist-packages", "test", "tests", "idle_test", "lib2to3"}
SHORTEST_DOCSTRING = 60

say = Console(highlight=False).print


def docstrings() -> Iterator[dict[str, str]]:
    root = Path(sysconfig.get_path("stdlib"))
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if NOT_THE_LIBRARY.isdisjoint(parts):
            module = ".".join(parts).removesuffix(".__init__")
            yield from documented(ast.parse(path.read_bytes()), module)


def documented(node: ast.Module | ast.ClassDef | ast.FunctionDef, name: str) -> Iterator[dict]:
    if len(text := ast.get_docstring(node) or "") >= SHORTEST_DOCSTRING:
        yield {"id": name, "title": name, "text": text, "module": name.partition(".")[0]}
    members = {n.name: n for n in node.body if isinstance(n, ast.ClassDef | ast.FunctionDef)}
    for member, child in members.items():
        if not member.startswith("_"):
            yield from documented(child, f"{name}.{member}")


def queries_from(index: Index) -> list[str]:
    """Words that lead some of the model's units, and so stand for a subject of the collection."""
    leading = sorted({words[0] for words in index.topics(1) if words})
    return random.Random(0).sample(leading, min(len(leading), 30))


def found_by_meaning(index: Index, query: str) -> list[tuple[int, Hit]]:
    """The hits that hold none of the query's words, with their ranks."""
    return [(rank, hit) for rank, hit in enumerate(index.search(query, 20), 1) if not hit.keyword]


def show(index: Index, query: str) -> None:
    say(f"\n[bold]$ gistdex search {INDEX} {escape(shlex.quote(query))}[/]")
    for rank, hit in [*enumerate(index.search(query, 2), 1), *found_by_meaning(index, query)[:2]]:
        through = f"  [cyan]by meaning: {escape(', '.join(hit.related))}[/]" * (not hit.keyword)
        say(f"{rank:>3}. {escape(hit.title or hit.id)}{through}")
        say(f"     [dim]{escape(hit.snippet)}[/]", no_wrap=True, overflow="ellipsis")


def is_of(sources: list[str]) -> bool:
    """Whether the last demo had the same sources. It is then synced, and keeps any labels."""
    with Index.open(INDEX) as index:
        held = {source.path for source in index.sources()}
    return held == ({Path(source).resolve().as_posix() for source in sources} or {None})


def main(sources: list[str]) -> None:
    logging.basicConfig(format="%(message)s")
    if INDEX.exists() and not is_of(sources):
        shutil.rmtree(INDEX)
    say(f"Indexing {escape(', '.join(sources)) or 'the docstrings of the standard library'} ...")
    started = time.perf_counter()
    with Index.create(INDEX, exist_ok=True) as index:
        changes = index.index(*sources, learn=False) if sources else index.add(docstrings())
        for problem in changes.problems:
            say(f"skipped {escape(problem)}")
        learned = index.learn()
        if changes.moved or changes.set_aside:
            say(f"Since the last run, {changes.moved} moved and {changes.set_aside} went.")
        say(f"{len(index):,} documents, indexed in {time.perf_counter() - started:.0f} seconds.")
        if learned:
            say("A hit by meaning has none of the query's words.")
            queries = queries_from(index) if sources else QUERIES
            telling = [query for query in queries if found_by_meaning(index, query)]
            for query in (telling or queries)[: len(QUERIES)]:
                show(index, query)
    command = Path(sys.executable).with_name("gistdex")
    shown = command.relative_to(Path.cwd()) if command.is_relative_to(Path.cwd()) else command
    say(f'\nSearch it yourself:\n  {shown} search {INDEX} "your words"', soft_wrap=True)
    say(f"Or open it in a browser:\n  {shown} serve {INDEX} --open", soft_wrap=True)


if __name__ == "__main__":
    try:
        main([str(Path(source).expanduser()) for source in sys.argv[1:]])
    except GistdexError as error:
        sys.exit(f"error: {error}")
