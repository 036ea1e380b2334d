"""Choosing and changing an index's languages and searched fields."""

import pytest

from gistdex import Index
from gistdex.errors import UsageError
from tests import planted

GERMAN = "Die Häuser an der Straße sind alt, und die Dächer müssen bald erneuert werden."
ENGLISH = "The invoices that are overdue have been sent to you with this letter, and are running."
TAGGED = [
    {"id": "in-text", "text": "A bicycle for sale, with a bell", "owner": "kim"},
    {"id": "in-tags", "text": "Turn each spoke a quarter", "tags": ["bicycle"], "owner": "lee"},
]


@pytest.fixture(params=[None, 2], ids=["plain", "sharded"])
def index(request):
    with Index.create(shards=request.param) as made:
        yield made


def found(index, query, **options):
    return [hit.id for hit in index.search(query, mode="keyword", alter=False, **options)]


def copies(text, name, count):
    return [{"id": f"{name}{n}", "text": f"{text} {n}"} for n in range(count)]


def test_a_mixed_collection_is_guessed_even_if_its_start_is_not_mixed(index):
    index.add(copies(ENGLISH, "en", 250) + copies(GERMAN, "de", 200))
    assert set(index.info()["language"].split(",")) == {"english", "german"}
    assert len(index.matching("Haus")) == 200 and len(index.matching("run")) == 250


def test_a_guess_from_little_text_is_made_again_and_a_named_language_stays(index, empty):
    for one, language in (index, None), (empty, "german"):
        one.add([{"id": "de", "text": GERMAN}], language=language)
        assert one.info()["language"] == "german"
        one.add(copies(ENGLISH, "en", 30))
    assert index.info()["language"].startswith("english")
    assert empty.info()["language"] == "german"


def test_the_language_is_changed_and_all_else_stays(index):
    index.add([*planted.records(40), *copies(GERMAN, "de", 3)], language="english")
    index.learn(settings={"steps": 5})
    index.label({"d1": "kept"})
    documents = sorted(index, key=lambda document: document.id)
    assert not found(index, "Haus")
    index.reanalyse("de,en")
    assert len(found(index, "Haus")) == len(index.search("Haus", 3, mode="semantic")) == 3
    assert sorted(index, key=lambda document: document.id) == documents
    assert (index.labels(), index.check()) == ({"kept": 1}, [])


def test_fields_are_searched_below_the_text_until_they_are_chosen_and_weighed(index):
    index.add(TAGGED, language="english")
    assert (found(index, "bicycle"), found(index, "lee")) == (["in-text", "in-tags"], ["in-tags"])
    index.add([], search="tags^3")
    assert (found(index, "bicycle"), found(index, "lee")) == (["in-tags", "in-text"], [])
    index.reanalyse(search=[])
    assert (found(index, "bicycle"), index.check()) == (["in-text"], [])


@pytest.mark.parametrize("choice", [{"language": "klingon"}, {"search": "tags^much"}])
def test_a_wrong_choice_changes_nothing(empty, choice):
    empty.add(TAGGED)
    version = empty.version()
    with pytest.raises(UsageError):
        empty.reanalyse(**choice)
    assert empty.version() == version


def test_the_commands(gistdex, tmp_path):
    rows = planted.write_jsonl(tmp_path / "rows.jsonl", TAGGED)
    gistdex("index", path := tmp_path / "i", rows, "--no-learn", "--search", "owner^2")
    gistdex("reanalyse", path, "--language", "english,german")
    with Index.open(path) as index:
        facts = index.info()
    assert (facts["language"], facts["searched_fields"]) == ("english,german", {"owner": 2})


def test_a_write_that_fills_several_segments_gives_the_same_index(empty, monkeypatch):
    records = [*planted.records(4_500), *copies(GERMAN, "de", 50)]
    empty.add(records, language="english,german")
    monkeypatch.setattr("gistdex.store.segments._MOST_TOKENS", 20_000)
    with Index.create() as other:
        assert other.add([*records, records[-1]], language="english,german").unchanged == 1
        assert other.check() == []
        for query in "violin report", "Haus", "d4400":
            assert other.search(query, mode="keyword") == empty.search(query, mode="keyword")
