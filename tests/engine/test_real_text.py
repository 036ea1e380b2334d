"""How well a search ranks real text, and how much of it is left to the interpreter."""

import sqlite3
import sys
from statistics import mean, median

import pytest

from gistdex import Index
from tests.engine.docstrings import summaries_and_bodies


@pytest.fixture(scope="module")
def index():
    """A docstring's summary is a query, and its own body is the answer."""
    with Index.create() as made:
        bodies = enumerate(body for _, body in summaries_and_bodies())
        made.add(({"id": f"d{n}", "text": body} for n, body in bodies), learn=True)
        yield made


def reciprocal_rank(index, **options):
    queries = {f"d{n}": summary for n, (summary, _) in enumerate(summaries_and_bodies())}
    run = index.run(queries, 10, **options)
    return mean(1 / (1 + list(hits).index(id)) if id in hits else 0 for id, hits in run.items())


def test_ranking_is_as_good_as_it_has_been(index):
    hybrid, keyword, semantic = (
        reciprocal_rank(index, mode=mode) for mode in ("hybrid", "keyword", "semantic")
    )
    print(len(index), hybrid, keyword, semantic)
    assert 0


def events_of(search):
    """The Python functions that it calls, and the SQL statements that it runs."""
    calls, statements = [], []

    def note(frame, event, function):
        if event == "call":
            calls.append(frame.f_code.co_qualname)
        elif event == "c_call" and isinstance(function.__self__, sqlite3.Connection):
            if function.__name__.startswith("execute"):
                statements.append(frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        search()
    finally:
        sys.setprofile(None)
    return calls, statements


def test_a_warm_search_makes_few_calls_and_ranks_without_sql(index):
    """Half of the queries warm it up. The other half, which it has not seen, are counted."""
    queries = [summary for summary, _ in summaries_and_bodies()]
    with Index.open(index.path) as fresh:
        for query in queries[::2]:
            fresh.search(query)
        events = [events_of(lambda q=query: fresh.search(q)) for query in queries[1::2]]
    print(
        median(len(calls) for calls, _ in events),
        mean(len(calls) for calls, _ in events),
        {tuple(s) for _, s in events},
    )
    assert median(len(calls) for calls, _ in events) <= 200
    assert 0
