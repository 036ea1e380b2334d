"""How well a search ranks real text, and how much of it is left to the interpreter."""

import sys
from statistics import mean, median

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from gistdex import Index
from gistdex.text.analyzer import Analyzer
from tests.engine.docstrings import summaries_and_bodies


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """A docstring's summary is a query, and its own body is the answer."""
    with Index.create(path := tmp_path_factory.mktemp("docstrings") / "index") as index:
        bodies = enumerate(body for _, body in summaries_and_bodies())
        index.add(({"id": f"d{n}", "text": body} for n, body in bodies), learn=True)
    return path


def textbook_reciprocal_rank():
    """Docstrings differ between Pythons, so the figures are held to plain BM25's on the same."""
    summaries, bodies = zip(*summaries_and_bodies(), strict=True)
    counter = CountVectorizer(analyzer=Analyzer().terms)
    tf = counter.fit_transform(bodies).toarray()
    lengths = tf.sum(axis=1, keepdims=True)
    idf = np.log((len(tf) + 1) / ((tf > 0).sum(axis=0) + 0.5))
    weights = idf * tf / (tf + 1.5 * (0.25 + 0.75 * lengths / lengths.mean()))
    scores = counter.transform(summaries) @ weights.T
    ranks = (scores >= scores.diagonal()[:, None]).sum(axis=1)
    return np.mean((ranks <= 10) / ranks)


@pytest.mark.parametrize(
    ("mode", "share"), [("hybrid", 1.025), ("keyword", 1.005), ("semantic", 0.85)]
)
def test_ranking_is_as_good_as_it_has_been(path, mode, share):
    queries = {f"d{n}": summary for n, (summary, _) in enumerate(summaries_and_bodies())}
    with Index.open(path) as index:
        run = index.run(queries, 10, mode=mode)
    found = mean(1 / (1 + list(hits).index(id)) if id in hits else 0 for id, hits in run.items())
    assert found / textbook_reciprocal_rank() >= share


def events_of(search):
    """The Python functions that it calls, and the SQL statements that it runs."""
    calls, statements = [], []

    def note(frame, event, function):
        if event == "call":
            calls.append(frame.f_code.co_qualname)
        elif event == "c_call" and function.__name__.startswith("execute"):
            statements.append(frame.f_code.co_qualname)

    sys.setprofile(note)
    try:
        search()
    finally:
        sys.setprofile(None)
    return calls, statements


def test_a_warm_search_makes_few_calls_and_ranks_without_sql(path):
    """Half of the queries warm it up. The other half, which it has not seen, are counted."""
    queries = [summary for summary, _ in summaries_and_bodies()]
    with Index.open(path) as fresh:
        for query in queries[::2]:
            fresh.search(query)
        events = [events_of(lambda q=query: fresh.search(q)) for query in queries[1::2]]
    assert median(len(calls) for calls, _ in events) <= 200
    # A transaction begins, the state says that nothing has changed, and the page is fetched.
    assert {name for _, own in events for name in own} == {"Store._begin", "state", "stored_at"}
