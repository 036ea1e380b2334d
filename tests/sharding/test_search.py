"""Shards answer as one index does."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from gistdex import Index
from gistdex.errors import NotFoundError, StorageError, UsageError
from gistdex.web import Access, create_app
from tests import planted

WORDS = " ".join([*planted.TOPICS.values(), planted.COMMON]).split()


@pytest.fixture(scope="module")
def both(twins):
    with Index.open(twins[0], True) as plain, Index.open(twins[1], True) as sharded:
        yield plain, sharded


def assert_same(wanted, found):
    assert wanted
    assert [(h.id, h.passage, h.snippet) for h in found] == [
        (h.id, h.passage, h.snippet) for h in wanted
    ]
    assert [h.score for h in found] == pytest.approx([h.score for h in wanted], abs=1e-5)


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=5))
def test_keyword_scores_use_the_whole_collections_statistics(both, words):
    assert_same(*(index.search(" ".join(words), mode="keyword") for index in both))


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("gasket leak", {}),
        ("gasket leak", {"mode": "semantic"}),
        ("gasket leak", {"lexical": "tfidf"}),
        ("gasket leak", {"lexical": "lm"}),
        ("gasket leak", {"offset": 10}),
        ("gasket leak", {"where": "year >= 2020 and topic != 'music'"}),
        ("gasket leak", {"boost": {"year": 0.1}, "where": "year < 2003"}),
        ("gasket leak", {"boost": {"age": -0.1}, "where": "year < 2003"}),
        ("torch kernels", {"boost": {"votes": 2}, "mode": "keyword"}),
        ("flour", {"boost": {"pagerank": 1}}),
        ("gasket leak", {"all_words": True}),
        ("albatross", {}),
        ("albatross halyard", {"passages": True}),
        ("", {"where": "votes = 7"}),
        ('"support vector" -kernels', {"syntax": True}),
        ("ha* title:keel", {"syntax": True}),
        ("btateries", {"mode": "keyword"}),
        ("spinakker", {}),
        ("SVM", {"mode": "keyword"}),
    ],
)
def test_searches(both, query, options):
    wanted, found = (index.search(query, **options) for index in both)
    assert_same(wanted, found)
    assert found.alterations == wanted.alterations


def test_expansion(both, monkeypatch):
    """Four shards find more candidates than one, so both go deep enough to find them all."""
    monkeypatch.setattr("gistdex.search.retriever.QUICK_DEPTH", 1_000)
    test_searches(both, "gasket", {"expand": True})


@pytest.mark.parametrize("id", ["d7", "long"])
def test_similar(both, id):
    assert_same(*(index.similar(id) for index in both))


def test_a_deep_ranking_has_every_document_once(both):
    wanted, found = (index.run({"q": "gasket leak"})["q"] for index in both)
    assert len(found) > 600 and found.keys() == wanted.keys()


def test_nothing_is_found_for_unknown_words_or_ids(both):
    assert both[1].search("zzqx", boost={"year": 1}) == []
    with pytest.raises(NotFoundError, match="nowhere"):
        both[1].similar("nowhere")
    with pytest.raises(UsageError, match="did you mean 'votes'"):
        both[1].search("torch", where="vote = 7")


def test_facets_and_words(both):
    wanted, found = (index.search("report keel", facets=["topic", "owner"]) for index in both)
    assert (found.total, found.facets) == (wanted.total, wanted.facets)
    assert both[1].words("keel") == both[0].words("keel")


def test_a_value_that_a_shard_cuts_off_is_still_counted_in_full(tmp_path):
    """Nearly every tag is in each shard twice. The commonest is in one of them only once."""
    rows = [{"id": id, "text": "otter", "tags": [f"t{n}" for n in range(300)]} for id in "abcdefgh"]
    with Index.create(tmp_path / "index", shards=2) as index:
        home = index._backend._layout.number_of
        ids = [f"x{i}" for i in range(40)]
        tagged = [id for id in ids if home(id) == 0] + [id for id in ids if home(id) == 1][:1]
        index.add(rows + [{"id": id, "text": "otter", "tags": ["z"]} for id in tagged])
        assert sum(home(row["id"]) == 1 for row in rows) >= 2
        leading = index.search("otter", mode="keyword", facets=["tags"]).facets["tags"][:2]
    assert leading == [("z", len(tagged)), ("t0", 8)]


def test_clicks_and_synonyms_are_the_whole_indexs(sharded, tmp_path):
    last = sharded.search("keel")[-1].id
    sharded.record_click("keel", last, 10)
    assert sharded.search("keel", boost={"clicks": 5})[0].id == last
    (rules := tmp_path / "synonyms.txt").write_text("flashlight, torch\n")
    sharded.synonyms(rules)
    assert [hit.id for hit in sharded.search("flashlight", mode="keyword")] == ["café"]


def test_the_server_searches(both):
    plain, sharded = (
        TestClient(create_app(index, Access()), base_url="http://127.0.0.1")
        .get("/api/search", params={"q": "gasket leak", "facet": "topic"})
        .json()
        for index in both
    )
    assert [hit["id"] for hit in sharded["hits"]] == [hit["id"] for hit in plain["hits"]] != []


def test_what_shards_cannot_do_is_refused_by_name(sharded):
    with pytest.raises(UsageError, match="does not work on a sharded index"):
        sharded.tune()


@pytest.mark.parametrize("call", [lambda i: i.search("keel"), Index.info, lambda i: [*i.export()]])
def test_a_missing_shard_is_an_error_and_not_a_shorter_list(sharded_path, call):
    shutil.rmtree(sharded_path / "shards" / "0002")
    with Index.open(sharded_path) as index, pytest.raises(StorageError, match="0002 is missing"):
        call(index)
