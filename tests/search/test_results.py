"""What a page says beside its hits, and what a hit says about its place and its match."""

import copy
import dataclasses
import pickle
import tracemalloc

import pytest

from gistdex import Document, Index
from gistdex.document import Section
from gistdex.errors import UsageError

CODE = (
    "import os\n\n\ndef total(items):\n    if not items:\n        return 0\n    return sum(items)\n"
)
LONG = "\n\n".join(f"Part {n} is about {'otters' if n == 7 else 'reeds'}. " * 40 for n in range(9))
DOCUMENTS = [
    Document("both", "The otter eats a trout", "River <b>otters</b>", ("wild",), {"score": 3}),
    Document("one", "A trout swims"),
    Document("other", "A trout and a heron"),
    Document("long", f"Willows first. {LONG}"),
    Document("bill.py", CODE, sections=(Section(0, ("Bill", "total"), 10, "total"),)),
]


@pytest.fixture(scope="module", params=[None, 2], ids=["plain", "sharded"])
def index(request, tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("results") / "index", shards=request.param) as opened:
        opened.add(DOCUMENTS, language="english")
        yield opened


@pytest.fixture
def search(index):
    return lambda *arguments, **options: index.search(*arguments, mode="keyword", **options)


def marked(text, spans):
    return [text[start:end] for start, end in spans]


def test_coverage_weighs_words_by_rarity(search):
    coverage = {hit.id: hit.coverage for hit in search("the heron and the trout")}
    assert coverage["other"] == 1
    assert 0 < coverage["one"] == coverage["both"] < 0.5


def test_missing_words_are_given_as_typed_and_lower_the_coverage(search):
    results = search("Kubernetes trout with helms and Kubernetes")
    assert results.missing == ["Kubernetes", "helms"]
    assert 0 < results[0].coverage < 1 / 3
    assert results.nothing_relevant
    assert results.remarks()[0] == "no document has Kubernetes, helms"
    assert search("otters eating").missing == []
    assert not search("otters eating").nothing_relevant


def test_a_corrected_word_is_missing_but_its_correction_covers_it(search):
    results = search("heron truot")
    assert (results.missing, results[0].coverage) == (["truot"], 1)
    assert results.remarks() == ["searched for trout in place of truot"]


def test_a_synonym_covers_its_word(search, tmp_path):
    (rules := tmp_path / "synonyms.txt").write_text("egret, heron")
    assert search("egret trout", synonyms=rules)[0].coverage == 1


@pytest.mark.parametrize("page", [{"k": 0}, {"k": 1}, {"offset": 2}, {"offset": 50}])
def test_the_summary_does_not_depend_on_the_page(search, page):
    results = search("heron trout", **page)
    assert (results.total, results.missing, results.nothing_relevant) == (3, [], False)
    assert [hit.coverage for hit in results] == [
        hit.coverage for hit in search("heron trout") if hit in results
    ]


def test_coverage_of_a_query_with_many_words(search):
    words = [*CODE.replace("(", " ").replace(")", " ").split(), *LONG.split(), *map(str, range(9))]
    hits = search(" ".join([*words, "willows heron otter eats trout swims river"]), alter=False)
    assert {hit.id for hit in hits if 0 < hit.coverage < 1} == {d.id for d in DOCUMENTS}


def test_a_passage_covers_only_what_it_has(search):
    assert search("willows otters")[0].coverage == 1
    assert all(0 < hit.coverage < 1 for hit in search("willows otters", passages=True))


def test_results_outlive_writes_closing_and_pickling(empty):
    empty.add(DOCUMENTS, language="english")
    results = empty.search("trout zebra", mode="keyword", where="id != 'one'")
    empty.delete("both", "other")
    empty.compact()
    empty.close()
    for same in pickle.loads(pickle.dumps(results)), copy.deepcopy(results), results:
        assert (same.total, same.missing) == (2, ["zebra"])
        assert [hit.to_dict() for hit in same] == [hit.to_dict() for hit in results]


def test_titles_and_whole_texts_are_highlighted(index, search):
    hit = search("otter", where="id = 'both'")[0]
    assert marked(hit.title, hit.title_highlights) == ["otters"]
    hit = index.highlight("long", "ottres")
    assert marked(hit.document.text, hit.text_highlights) == ["otters"] * 40
    assert "otters" in hit.snippet
    assert not index.highlight("one", "otters").is_match


def test_a_passage_can_be_cited_and_code_keeps_its_lines(search):
    (hit,) = search("sum")
    assert (hit.passage.heading, hit.passage.anchor) == (("Bill", "total"), "total")
    assert hit.citation == "bill.py:10"
    assert hit.to_dict()["passage"]["heading"] == ["Bill", "total"]
    assert "\n" not in hit.snippet
    assert "def total(items):\n    if not items:\n        return 0\n" in hit.excerpt.text
    assert marked(*hit.excerpt) == ["sum"]


def test_an_excerpt_of_many_lines_keeps_those_that_match(empty):
    lines = ["    pass"] * 30 + ["    raise Otter"] + ["    pass"] * 30
    empty.add([Document("a.py", "\n".join(lines), sections=(Section(0, (), 1),))])
    text, highlights = empty.search("otter", mode="keyword")[0].excerpt
    assert "pass\nraise Otter" in text
    assert text.count("\n") < 10
    assert marked(text, highlights) == ["Otter"]


def test_many_passages_share_one_copy_of_their_document(empty):
    empty.add([Document("big", "The otter swims in the cold river all day. " * 15_000)])
    tracemalloc.start()
    hits = empty.search("otter", 300, mode="keyword", passages=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(hits) == 300
    assert peak < 40 * len(hits[0].document.text)


def test_a_frame_has_a_row_for_each_hit(search):
    pytest.importorskip("pandas")
    results = search("otter trout")
    frame = results.to_frame()
    assert list(frame["id"]) == [hit.id for hit in results]
    assert frame.iloc[0][["score", "fields.score"]].tolist() == [results[0].score, 3]
    assert list(search("zebra").to_frame()) == ["id", "score", "coverage", "title", "snippet"]


def test_a_notebook_shows_marks_and_escapes_all_text(search):
    html = search("otter <i>zebra</i>", facets=["labels"])._repr_html_()
    assert "River &lt;b&gt;<mark>otters</mark>&lt;/b&gt;" in html
    assert "no document has zebra" in html
    assert "wild (1)" in html
    assert "<i>" not in html


@pytest.mark.parametrize(
    "option", [{"expand": True}, {"all_words": True}, {"synonyms": "none.txt"}, {"complete": True}]
)
def test_similar_refuses_the_options_of_a_query(index, option):
    with pytest.raises(UsageError, match=f"{next(iter(option))} .* similar starts from a document"):
        index.similar("both", mode="keyword", **option)


def test_similar_counts_the_other_documents_that_share_a_word(index):
    results = index.similar("one", mode="keyword")
    assert results.total == len(results) == 2


def test_a_hit_is_a_dataclass_with_its_document_even_after_closing(learned):
    hit, expected = learned.search("valve")[0], learned.get(learned.search("valve")[0].id)
    learned.compact()
    learned.close()
    assert dataclasses.asdict(hit)["document"]["text"] == expected.text
    assert dataclasses.replace(hit, score=0).document == expected
    assert dataclasses.replace(hit, document=Document("x", "other")).document.text == "other"


def test_what_a_search_found_missing_is_still_watched(empty):
    empty.add([{"id": "a", "text": "A valve"}])
    empty.add_watch("stripes", "zebra")
    assert empty.search("zebra", mode="keyword").missing == ["zebra"]
    assert [match.id for match in empty.filter([{"id": "b", "text": "A zebra"}])] == ["b"]


@pytest.mark.parametrize(
    ("language", "text", "query", "missing"),
    [
        ("chinese", "这是防守。他们的球队很强", "防守是球队", []),
        ("chinese", "这是防守。他们的球队很强", "防守猫球队", ["猫"]),
        ("chinese", "这是防守。他们的球队很强", "球队 熊猫", ["熊猫"]),
        ("japanese", "東京の大学に行く", "大学の東京", []),
        ("thai", "ภาษาไทย และ ประเทศ", "ภาษาไทยแประเทศ", []),
        ("korean", "부산에서 회의가 열렸다", "부산 회의는 서울", ["서울"]),
        ("russian", "Копия договора", "договор аренды", ["аренды"]),
    ],
)
def test_only_what_no_document_has_is_missing(empty, language, text, query, missing):
    empty.add([{"id": "a", "text": text}], language=language)
    assert empty.search(query, mode="keyword").missing == missing


def test_a_hit_is_a_match_only_if_it_has_the_parts_of_a_word_together(empty):
    texts = {"together": "a check list", "apart": "list the check", "one": "a list of pumps"}
    empty.add([{"id": id, "text": text} for id, text in texts.items()], language="english")
    shown = {id: empty.highlight(id, "checklist", mode="keyword").is_match for id in texts}
    assert shown == {"together": True, "apart": False, "one": False}
    assert empty.matching("checklist") == ["together"]
