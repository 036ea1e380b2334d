"""Inputs whose cost could outgrow the job, each at one size and at ten times it, in capped memory.

python -m benchmarks.store.limits [--scale 1] [--only WORD...]
"""

import argparse
import gzip
import logging
import multiprocessing
import resource
import tempfile
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.report import table
from gistdex import GistdexError, Index

MEMORY_CAP = 4 << 30
CPU_SECONDS_CAP = 240

Job = Callable[[], object]


class Case(NamedTuple):
    name: str
    size: int
    prepare: Callable[[Index, Path, int], Job]
    """From an empty index, a folder and the size, to the call that is timed."""


def _valves(index: Index) -> None:
    records = ({"id": str(n), "text": f"valve x{n} leak seal", "year": n} for n in range(300))
    index.add(records, language="english")


def folded_query(index: Index, folder: Path, levels: int) -> Job:
    _valves(index)
    query = "(" * levels + "valve" + "".join(f") AND -x{n}" for n in range(levels))
    return lambda: index.search(query, syntax=True).total


def folded_filter(index: Index, folder: Path, levels: int) -> Job:
    _valves(index)
    where = "(" * levels + "year >= 0" + "".join(f") and not year = {n}" for n in range(levels))
    return lambda: index.search("valve", where=where).total


def many_passages(index: Index, folder: Path, characters: int) -> Job:
    paragraph = "The valve leaks at the flange, so tighten each bolt in turn. " * 8 + "\n\n"
    (path := folder / "long.txt").write_text(paragraph * (characters // len(paragraph)))
    index.index(path, learn=False, language="english")
    return lambda: [hit.to_dict() for hit in index.search("valve", 1000, passages=True)]


def template_duplicates(index: Index, folder: Path, rows: int) -> Job:
    text = "Your order {} has been shipped and will arrive at your address within three days"
    index.add(({"id": str(n), "text": text.format(n)} for n in range(rows)), language="english")
    return index.duplicates


def own_keys(index: Index, folder: Path, rows: int) -> Job:
    records = [
        {"id": str(n), "text": "valve", **{f"key{n}{letter}": n for letter in "abcde"}}
        for n in range(rows)
    ]
    return lambda: index.add(records, language="english")


def nested_front_matter(index: Index, folder: Path, levels: int) -> Job:
    (path := folder / "deep.md").write_text(f"---\nkey: {'[' * levels}{']' * levels}\n---\nvalve")
    return lambda: index.index(path, learn=False)


def blank_lines(index: Index, folder: Path, lines: int) -> Job:
    block = 1_000_000
    with gzip.open(path := folder / "blank.jsonl.gz", "wb") as file:
        file.writelines(b"\n" * block for _ in range(lines // block))
    return lambda: index.index(path, learn=False)


def chinese_document(index: Index, folder: Path, characters: int) -> Job:
    ranks = np.random.default_rng(0).zipf(1.2, characters).astype("<u4") % 5_000
    points = ranks + np.uint32(ord("一"))
    points[19::20] = ord("。")
    text = points.tobytes().decode("utf-32-le")
    return lambda: index.add([{"id": "long", "text": text}], language="chinese")


def sloppy_phrases(index: Index, folder: Path, characters: int) -> Job:
    _valves(index)
    clauses = (f'"valve leak seal"~{n}' for n in range(1, characters // 20))
    query = " ".join(clauses)[:characters].rpartition(" ")[0]
    return lambda: index.search(query, syntax=True).total


CASES = [
    Case("A query folded N levels deep", 25, folded_query),
    Case("A filter folded N levels deep", 25, folded_filter),
    Case("1,000 passages of a file of N characters", 4_900_000, many_passages),
    Case("`duplicates` among N rows from one template", 20_000, template_duplicates),
    Case("N documents, each with five keys of its own", 20_000, own_keys),
    Case("Front matter nested N deep", 20_000, nested_front_matter),
    Case("A gzip file of N blank lines", 100_000_000, blank_lines),
    Case("A Chinese document of N characters", 10_000_000, chinese_document),
    Case('A query of N characters of `"a b c"~n`', 99_000, sloppy_phrases),
]


def measure(case: Case, size: int) -> str:
    """The call's CPU time, and the peak memory of a process that also prepared for it."""
    processes = multiprocessing.get_context("spawn")
    ours, theirs = processes.Pipe()
    with tempfile.TemporaryDirectory() as folder:
        child = processes.Process(target=_run, args=(case, size, Path(folder), theirs))
        child.start()
        theirs.close()
        try:
            return ours.recv()
        except EOFError:
            return "**failed, or passed a cap**"
        finally:
            child.join()


def _run(case: Case, size: int, folder: Path, parent: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS_CAP, CPU_SECONDS_CAP))
    logging.disable()
    warnings.filterwarnings("ignore", "the index has no model")
    with Index.create(folder / "index") as index:
        job, ending = case.prepare(index, folder, size), ""
        started = time.process_time()
        try:
            job()
        except GistdexError:
            ending = "refused in "
        seconds = time.process_time() - started
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    parent.send(f"{ending}{seconds:.2f} s, {megabytes:,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="of a row's name")
    options = parser.parse_args()
    chosen = [case for case in CASES if any(word in case.name for word in options.only)]
    sized = [(case, int(case.size * options.scale)) for case in chosen]
    rows = ([c.name, f"{n:,}", measure(c, n), measure(c, 10 * n)] for c, n in sized)
    table(["Input", "N", "At N", "At 10 N"], rows)


if __name__ == "__main__":
    main()
