"""Each feature changes the order as it should."""

import numpy as np
import pytest

from gistdex.errors import UsageError
from gistdex.search.features import pagerank
from tests import planted


def order(index, boost=None):
    return "".join(hit.id for hit in index.search("otter", mode="keyword", boost=boost))


def add_equals(index, name, values):
    """Documents a, b, c and so on, which differ in one field alone."""
    index.add(
        {"id": id, "text": "otter", name: value} for id, value in zip("abcde", values, strict=False)
    )


@pytest.mark.parametrize("seed", range(3))
def test_pagerank_equals_networkx(seed):
    networkx = pytest.importorskip("networkx")
    graph = networkx.gnp_random_graph(300, 0.008, seed, directed=True)
    graph.add_edge(5, 5)
    assert any(degree == 0 for _, degree in graph.out_degree)
    expected = networkx.pagerank(graph, tol=1e-13, max_iter=1000)
    ranks = pagerank(len(graph), np.array(graph.edges))
    np.testing.assert_allclose(ranks, [expected[node] for node in graph], atol=1e-9)


def test_an_index_orders_equals_as_networkx_does(empty):
    networkx = pytest.importorskip("networkx")
    graph = networkx.gnp_random_graph(60, 0.08, 0, directed=True)
    empty.add({"id": n, "text": "otter", "cites": [*graph[n], "elsewhere"]} for n in graph)
    expected = networkx.pagerank(graph, tol=1e-13, max_iter=1000)
    hits = empty.search("otter", 20, mode="keyword", boost={"pagerank:cites": 1})
    assert [int(hit.id) for hit in hits] == sorted(graph, key=expected.get, reverse=True)[:20]


def test_pagerank_follows_the_links_between_files(empty, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "a.md").write_text("otter [see](c.html)")
    (site / "b.html").write_text("<p>otter <a href='c.html#top'>see</a>")
    (site / "c.html").write_text("<p>otter <a href='./d.md'>see</a>")
    (site / "d.md").write_text("otter see")
    empty.index(site, learn=False)
    assert order(empty, {"pagerank": 1}) == "site/d.mdsite/c.htmlsite/a.mdsite/b.html"
    empty.delete("site/c.html")
    assert order(empty, {"pagerank": 1}) == "site/a.mdsite/b.htmlsite/d.md"


def test_age_and_an_undated_document_is_neither_new_nor_old(empty):
    add_equals(empty, "published", [None, "2001-05-01", "2024-01-01T10:00:00Z"])
    assert order(empty) == "abc"
    assert order(empty, {"age": -0.2}) == order(empty, {"published": 0.2}) == "cab"
    assert order(empty, {"age": 0.2}) == "bac"


def test_a_number_counts_by_its_rank_whatever_its_unit(empty):
    add_equals(empty, "stats", [{"votes": 3}, {"votes": 10**9}, {"votes": 40}, {"votes": -1}])
    assert order(empty, {"stats.votes": 0.1}) == "bcad"
    assert order(empty, {"stats.votes": -0.1}) == "dacb"


def test_a_small_boost_does_not_overturn_a_much_better_match(empty):
    empty.add([{"id": "a", "text": "otter holt", "n": 2}, {"id": "b", "text": "otter", "n": 10**9}])
    for weight, first in (0.1, "a"), (2, "b"):
        assert empty.search("otter holt", mode="keyword", boost={"n": weight})[0].id == first


@pytest.mark.parametrize("values", [(0.9, 0.1), (True, False), ("yes", "no"), ("spam", "ham")])
def test_a_spam_field(empty, values):
    add_equals(empty, "spam", values)
    assert order(empty, {"spam": -0.5}) == "ba"


def test_a_spam_field_that_classify_predicts(learned):
    marks = {r["id"]: "spam" if r["topic"] == "music" else "ham" for r in planted.records(24)}
    learned.label(marks, "spam")
    learned.label({p.id: p.labels for p in learned.classify(field="spam")}, "spam")

    def topics(boost, query="report note"):
        return {hit.fields["topic"] for hit in learned.search(query, 20, boost=boost)}

    assert topics({"spam": 2}) == {"music"}
    assert "music" not in topics({"spam": -2})
    musical = "violin report note"
    assert "music" in topics(None, musical) - topics({"spam": -2}, musical)


def test_clicks(empty):
    add_equals(empty, "n", [1, 1, 1])
    assert order(empty, {"clicks": 0.3}) == "abc"
    for id in "cbc":
        empty.record_click("otter", id, 1)
    assert order(empty, {"clicks": 0.3}) == "cba"


def test_pages_of_a_boosted_ranking_fit_together(learned):
    options = {"boost": {"year": 0.5}}
    whole = learned.search("valve report", 240, **options)
    pages = [learned.search("valve report", 60, offset=at, **options) for at in range(0, 240, 60)]
    assert [hit for page in pages for hit in page] == whole
    assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)


@pytest.mark.parametrize(
    ("boost", "message"),
    [
        ({"vote": 1}, "did you mean 'votes'"),
        ({"age": 1}, "needs a field of dates"),
        ({"pagerank": 1}, "pagerank:cites"),
        ({"pagerank:refs": 1}, "no field is called 'refs'"),
        ({"votes": float("nan")}, "must be a number"),
        ({"owner": 1}, "owner holds text"),
    ],
)
def test_a_boost_that_cannot_work_says_why(empty, boost, message):
    empty.add([{"id": "a", "text": "otter", "votes": 1, "owner": "kim"}])
    with pytest.raises(UsageError, match=message):
        order(empty, boost)
