"""The vector store, under LangChain's standard suite and as its users call it."""

import pytest

from gistdex import GistdexError, Index
from tests import planted

pytest.importorskip("langchain_tests", reason="langchain-tests is not installed")

from langchain_core.documents import Document
from langchain_tests.integration_tests import VectorStoreIntegrationTests

from gistdex.langchain import GistdexVectorStore

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


class TestStandardSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, empty):
        return GistdexVectorStore(empty)


def test_it_learns_from_its_documents_and_keeps_them(tmp_path):
    documents = [Document(r["text"], metadata={"topic": r["topic"]}) for r in planted.records()]
    GistdexVectorStore.from_documents(documents, path=tmp_path / "kept.gdx").index.close()
    with Index.open(tmp_path / "kept.gdx") as index:
        found = GistdexVectorStore(index).as_retriever(search_kwargs={"k": 40}).invoke("violin")
    assert {document.metadata["topic"] for document in found} == {"music"}
    assert any("violin" not in document.page_content for document in found)


@pytest.mark.parametrize(
    "filter",
    ["year in (2004, 2008) and topic = 'valves'", {"year": [2004, 2008], "topic": "valves"}],
)
def test_a_filter_limits_searches_and_deletions(learned, filter):
    store = GistdexVectorStore(learned)
    records = planted.records()
    passing = {r["id"] for r in records if r["year"] in (2004, 2008) and r["topic"] == "valves"}
    for query in "valve", "zzzzqq":
        assert {d.id for d in store.similarity_search(query, 100, filter=filter)} == passing
    store.delete(filter=filter)
    assert {document.id for document in learned} == {r["id"] for r in records} - passing


@pytest.mark.parametrize("query", ["valve", "zzzzqq"])
def test_what_within_hides_does_not_fill_up_an_answer(learned, query):
    store, passing = GistdexVectorStore(learned), set(learned.matching(where="year = 2004"))
    for options in {"within": "year = 2004"}, {"within": "year = :y", "params": {"y": 2004}}:
        assert {d.id for d in store.similarity_search(query, 100, **options)} == passing


def test_a_filters_names_and_values_stay_text(empty):
    store = GistdexVectorStore(empty)
    odd = {"say `hi` or": "x' or 'a' = 'a"}
    store.add_texts(["red apple", "red pear"], [odd, {"other": 1}], ids=["1", "2"])
    assert store.similarity_search("red", filter=odd) == [
        Document("red apple", id="1", metadata=odd)
    ]
    with pytest.raises(GistdexError, match="as text"):
        store.similarity_search("red", filter={"other": {"$gt": 0}})


async def test_a_threshold_drops_what_is_not_relevant(learned):
    retriever = GistdexVectorStore(learned).as_retriever(
        search_type="similarity_score_threshold", search_kwargs={"score_threshold": 0.6}
    )
    assert retriever.invoke("valve leak") == await retriever.ainvoke("valve leak") != []
    assert retriever.invoke("kubernetes helm report") == []


def test_marginal_relevance_passes_over_copies(learned):
    store = GistdexVectorStore(learned)
    store.add_texts(["valve leak valve leak"] * 3, ids=["a", "b", "c"])
    plain = store.similarity_search("valve leak", 3)
    assert [document.id for document in plain] == ["a", "b", "c"]
    assert store.max_marginal_relevance_search("valve leak", 3, lambda_mult=1) == plain
    varied = store.max_marginal_relevance_search("valve leak", 3, lambda_mult=0.3)
    assert {document.id for document in varied} & {"a", "b", "c"} == {"a"}


@pytest.mark.parametrize(
    "keywords",
    [
        {"id": "d1"},
        {"filter": {}},
        {"filter": None},
        {"where": ""},
        {"source": None},
        {"params": {}},
    ],
)
def test_a_wrong_or_empty_keyword_deletes_nothing(learned, keywords):
    with pytest.raises(GistdexError):
        GistdexVectorStore(learned).delete(**keywords)
    assert len(learned) == 240


def test_where_and_source_delete_only_their_documents(learned):
    learned.add([{"text": "x"}], source="feed")
    store = GistdexVectorStore(learned)
    assert store.delete([]) and store.delete([], filter="year > 0") and len(learned) == 241
    assert store.delete(source="feed") and len(learned) == 240
    assert store.delete(where="topic = 'music'") and len(learned) == 180


@pytest.fixture
def seals(empty):
    store = GistdexVectorStore(empty)
    texts = ["seal", "seal leaks", "a new seal was fitted", "pump", "valve"]
    metadata = [{"n": n, "source": f"{n}.pdf"} for n in range(5)]
    assert store.add_texts(texts, metadata, ids=range(5)) == list("01234")
    return lambda *query, **options: [one.id for one in store.similarity_search(*query, **options)]


def test_what_a_query_excludes_does_not_fill_the_page(seals):
    assert seals("seal -leaks", syntax=True) == ["0", "2"]
    assert seals("new seal", all_words=True) == ["2"]


@pytest.mark.parametrize("filter", [None, "n < 9"])
def test_pages_follow_each_other(seals, filter):
    pages = [seals("seal", 2, offset=offset, filter=filter) for offset in (0, 2, 4, 6)]
    assert pages == [["0", "1"], ["2", "3"], ["4"], []]


def test_a_document_must_pass_both_filter_and_where(seals):
    chosen = {"source": ["0.pdf", "2.pdf", "3.pdf"]}
    assert seals("seal", filter=chosen, where="n > :n or n = 1", params={"n": 0}) == ["2", "3"]
    with pytest.raises(GistdexError, match="in the filter"):
        seals("seal", filter=chosen, where="n = 0) or (n > 0")


def test_metadata_is_kept_and_tells_of_a_correction(seals, empty):
    store, own = GistdexVectorStore(empty), {"n": 2, "source": "2.pdf"}
    assert store.similarity_search("fitted", 1)[0].metadata == own
    assert store.similarity_search("fitetd", 1)[0].metadata == own | {"corrected_query": "fitted"}
