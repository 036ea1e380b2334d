"""How often a hit on the right page of the PostgreSQL manual shows the right section of it.

python -m benchmarks.retrieval.sections

It uses only what every release offers, so an older checkout can be put on PYTHONPATH.
"""

import csv
import re
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from selectolax.lexbor import LexborHTMLParser

from benchmarks.data import DATA, records, working_source
from gistdex import Index


def letters(text: str) -> str:
    return re.sub(r"\W", "", text)


def section_text(page: Path, anchor: str) -> str:
    """An anchor marks a section, or stands inside the entry or the paragraph that it names."""
    node = LexborHTMLParser(page.read_text()).css_first(f'[id="{anchor}"]')
    if node.tag == "a":
        node = node.parent
    text = node.text()
    if node.tag == "dt":
        while (node := node.next) and node.tag != "dt":
            text += node.text()
    return letters(text)


def shares(index: Index, manual: Path) -> tuple[int, float, float]:
    """How many first hits are right, and of those, the passages and the snippets in the section."""
    folder = DATA / "working" / "postgres"
    queries = {query["_id"]: query["text"] for query in records(folder / "queries.jsonl")}
    passages, snippets = [], []
    with (folder / "anchors.tsv").open() as lines:
        for query, page, anchor in list(csv.reader(lines, delimiter="\t"))[1:]:
            hits = index.search(queries[query], 1)
            if hits and hits[0].id == page:
                section, hit = section_text(manual.parent / page, anchor), hits[0]
                passage = hit.document.text[hit.passage.start : hit.passage.end]
                for found, text in (passages, letters(passage)), (snippets, letters(hit.snippet)):
                    found.append(text[len(text) // 2 :][:40] in section)
    return len(passages), fmean(passages), fmean(snippets)


if __name__ == "__main__":
    manual = working_source("postgres")
    with TemporaryDirectory() as scratch, Index.create(Path(scratch, "index")) as index:
        index.index(manual)
        print(
            "{} right pages; in the section: {:.3f} of passages, {:.3f} of snippets".format(
                *shares(index, manual)
            )
        )
