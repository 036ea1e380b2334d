"""The working collections, which stay in the form that their owners keep them in."""

import csv
import gzip
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from selectolax.lexbor import LexborHTMLParser, LexborNode

from benchmarks.prepare.files import (
    member,
    members,
    one_line,
    write_archive,
    write_queries,
    write_table,
)


def aws(download: Path, folder: Path) -> None:
    """A page is named by its guide and its file."""

    def name(path: PurePosixPath) -> str:
        return f"docs/{path.parent.name}/{path.stem}.md"

    found = members(download, "documents/*/*.md", "documents/*/*.txt")
    pages = {name(path): content for path, content in found}
    queries, judged = {}, []
    for number, row in enumerate(_rows(member(download, "QA_true.csv"))):
        if (page := name(PurePosixPath(row["Document_True"].strip()))) in pages:
            queries[f"q{number}"] = row["Question"].strip()
            judged.append((f"q{number}", page, 1))
    write_archive(folder / "docs.tar.xz", pages)
    write_queries(folder, queries)
    write_table(folder / "qrels.tsv", "score", judged)


def postgres(download: Path, folder: Path) -> None:
    """The entries of the manual's own index are the queries, and their links the judgements."""
    pages = {f"manual/{path.name}": content for path, content in members(download, "html/*.html")}
    index = LexborHTMLParser(pages.pop("manual/bookindex.html"))
    del pages["manual/index.html"]
    links = defaultdict(set)
    for entries in index.css("div.indexdiv > dl"):
        for words, link in _index_entries(entries, ""):
            if " " in words:
                page, _, anchor = link.partition("#")
                links[words].add((f"manual/{page}", anchor))
    queries = {f"q{number}": words for number, words in enumerate(sorted(links))}
    places = [(id, *place) for id, words in queries.items() for place in sorted(links[words])]
    write_archive(folder / "manual.tar.xz", pages)
    write_queries(folder, queries)
    write_table(
        folder / "qrels.tsv", "score", dict.fromkeys((id, page, 1) for id, page, _ in places)
    )
    write_table(folder / "anchors.tsv", "anchor", (place for place in places if place[2]))


def hadoop(download: Path, folder: Path) -> None:
    """A ticket's summary is a query, and the tickets marked as its duplicates are the answers."""
    tickets = member(download, "hadoop/hadoop_bugs.csv")
    summaries = {row["Issue id"]: row["Summary"] for row in _rows(tickets)}
    pairs = set()
    for row in _rows(member(download, "hadoop/hadoop_bugs-combined.csv")):
        for other in re.findall(r"\d+", row["Duplicate id"]):
            if len({row["Issue id"], other} & summaries.keys()) == 2:
                pairs |= {(row["Issue id"], other, 1), (other, row["Issue id"], 1)}
    (folder / "tickets.csv.gz").write_bytes(gzip.compress(tickets))
    write_queries(folder, {id: summaries[id] for id, _, _ in sorted(pairs)})
    write_table(folder / "qrels.tsv", "score", sorted(pairs))


def _index_entries(entries: LexborNode, above: str) -> Iterator[tuple[str, str]]:
    """Each link with its entry's words, which follow those of the entries that it is under."""
    words = above
    for node in entries.iter():
        if node.tag == "dt":
            words = one_line(f"{above} {node.child.text()}").rstrip(",")
            yield from ((words, link.attributes["href"]) for link in node.css("a.indexterm"))
        elif inner := node.css_first("dl"):
            yield from _index_entries(inner, words)


def _rows(content: bytes) -> Iterator[dict[str, str]]:
    csv.field_size_limit(len(content))  # A ticket can hold a whole log.
    return csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
