"""Feeds mangled queries and filters to a real index. The argument is how many of each.

A query must never be refused. A filter may be, in one line. Both must select the same documents in
the index as they do among documents that are in none. Every tenth is nested deep, or folded.
"""

import random
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.report import table
from gistdex import Document, Hit, Index
from gistdex.engine.conditions import Condition
from gistdex.errors import UsageError
from gistdex.query.forms import Forms
from gistdex.query.parser import parse_query
from gistdex.query.where import parse_filter
from gistdex.text.analyzer import Analyzer
from tests.inside import reader_of
from tests.search.reference import Inspected

WORDS = "otter otters river dam the café CAFE 東京都 ภาษาไทย err_42 C++ e-mail v2.3 İstanbul ß"
VALUES = [0, -1, 2.5, 2**63 - 1, 1e308, True, "kim", "2020-02-29", "0001-01-01T00:00+14:00", "2020"]
QUERIES = [
    '"otter river"~2 +dam -café title:(riv* OR "東京") AND NOT err_4*',
    '(e-mail OR C++) "the river otter dam"~3 -title:ภาษา “v2.3” İst*',
]
FILTERS = [
    "a >= -1.5e3 and (b in ('kim', 2, true) or not `c d`.e between 2020-02 and :p)",
    '9999-12-31T23:59 > a or "kim" not in b and `c d`.e is not null or a in :list',
]
PARAMS = {"p": "2021", "list": [1, "kim"]}
ODD = "\0\n\\'\"`“„()[]*~+-:.,<=!09eT _\u00a0\u0301\u200d\u2028\ud800\U0010ffff٣²ﬁẞ🦦"


def mangled(text: str, others: list[str], rng: random.Random) -> str:
    for _ in range(rng.choice([1, 1, 2, 5])):
        start, other = rng.randrange(len(text) + 1), rng.choice(others)
        at = rng.randrange(len(other))
        piece = rng.choice(["", rng.choice(ODD), rng.choice("0129"), other[at : at + 12]])
        end = start + rng.choice([0, 0, 1, 1, 3, 20])
        text = text[:start] + piece * rng.choice([1, 1, 1, 2, 40]) + text[end:]
    return text


def nested(inner: str, others: list[str], rng: random.Random) -> str:
    """Each level wraps all before it, as a program that folds a list into a query writes it."""
    shapes = ["({inner}) AND {other}", "{other} OR ({inner})", "NOT ({inner})", "(({inner}))"]
    shapes = rng.sample(shapes, rng.randint(1, len(shapes)))
    for _ in range(rng.choice([5, 12, 25, 60, 300])):
        inner = rng.choice(shapes).format(inner=inner, other=rng.choice(others))
    return inner


def made_up(id: int, rng: random.Random) -> Document:
    title, text = (" ".join(rng.choices(WORDS.split(), k=k)) for k in (rng.randrange(3), 6))
    fields = {"a": rng.choice(VALUES), "b": rng.sample(VALUES, 2), "c d": {"e": rng.choice(VALUES)}}
    return Document(str(id), f"{text} weasel", title, fields=fields)


def main() -> None:
    rng, analyzer, seconds = random.Random(0), Analyzer(), defaultdict(list)
    documents = [made_up(id, rng) for id in range(40)]
    inspected = {document.id: Inspected(document, analyzer) for document in documents}

    def compare(text: str, hits: list[Hit], condition: Condition | None) -> None:
        expected = {id for id, document in inspected.items() if document.meets(condition)}
        assert {hit.id for hit in hits} == expected, ascii(text)

    def try_query(query: str) -> str:
        search(query, k=1, all_words=rng.random() < 0.3)
        with reader_of(index) as reader:
            demand = parse_query(query, Forms(reader)).condition
        compare(query, search(query, alter=False), demand)
        return "queries with demands" if demand else "queries read as words"

    def try_filter(where: str) -> str:
        try:
            hits = search("weasel", where=where, params=PARAMS)
        except UsageError as error:
            assert len(str(error).splitlines()) == 1, ascii(where)
            return "filters refused"
        compare(where, hits, parse_filter(where, PARAMS))
        return "filters applied"

    def timed(attempt: Callable[[str], str], text: str) -> None:
        started = time.process_time()
        seconds[attempt(text)].append(time.process_time() - started)

    with TemporaryDirectory() as folder, Index.create(Path(folder, "index")) as index:
        index.add(documents, language="english")
        search = partial(index.search, k=len(documents), mode="keyword", syntax=True)
        for trial in range(int(sys.argv[1]) if sys.argv[1:] else 20_000):
            query = mangled(rng.choice(QUERIES), QUERIES, rng)
            where = mangled(rng.choice(FILTERS), FILTERS, rng)
            if trial % 10 == 9:
                query = nested(query, ["-dam", "riv*", '"otter dam"~2', "title:café"], rng)
                where = nested(where, ["not a = 2.5", "b in :list", "a >= 0"], rng)
            timed(try_query, f"weasel {query}")
            timed(try_filter, where)
    rows = ([outcome, len(own), f"{max(own):.2f}"] for outcome, own in sorted(seconds.items()))
    table(["Outcome", "Inputs", "Longest, in seconds"], rows)


if __name__ == "__main__":
    main()
