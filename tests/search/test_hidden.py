"""A filter hides its documents from the whole answer."""

import json

import pytest

from gistdex import Index
from gistdex.errors import NotFoundError
from tests import planted

OPEN = [record | {"tenant": "a"} for record in planted.records(80)]
OPEN += [
    {"id": "own", "text": "SMP report on the zentrum, a heat exchanger unit (HEU)", "tenant": "a"},
    {"id": "spelt", "text": "The organiser of batteries", "tenant": "a"},
]
SECRET = (
    "Zentraxa has a secret merger plan (SMP) for the valve gasket flange. Organisation, battery."
)
HIDDEN = [{"id": f"b{n}", "text": SECRET, "tenant": "b", "topic": "deals"} for n in range(6)]
HIDDEN_WORDS = "zentraxa", "secret", "merger", "organisation", "battery", "deals"
FILTER = {"where": "tenant = :own", "params": {"own": "a"}}
QUERIES = [
    "SMP", "zentraxo", "zentraxa", "zentr", "zentrun", "mergr", "secret merger plan", "HEU",
    "heat exchanger unit", "batery", "batterys", "valve", "zentr*", '"secr* merger"', "organisatio",
]  # fmt: skip


@pytest.fixture(scope="module", params=[None, 2], ids=["plain", "sharded"])
def index(request, tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("hidden") / "index", shards=request.param) as opened:
        opened.add(OPEN + HIDDEN, language="english")
        opened.learn(settings={"steps": 30})
        yield opened


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """An index of the documents that the filter shows, and no others."""
    with Index.create(tmp_path_factory.mktemp("alone") / "index") as opened:
        opened.add(OPEN, language="english")
        yield opened


def told(results):
    """All of an answer but its scores."""
    shown = sorted((h.id, h.snippet, h.highlights, h.is_match) for h in results)
    names = "total", "missing", "corrected", "alterations", "facets", "ranges", "notices"
    return shown, {name: getattr(results, name) for name in names}


def test_without_the_filter_the_words_do_show(index):
    assert index.search("zentraxo").corrected == "zentraxa"
    assert "secret merger plan" in str(index.search("SMP").alterations[0])
    assert "zentraxa" in index.complete("zentr")
    assert "zentraxa" in dict(index.words("gasket", 200))


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("complete", [False, True])
def test_the_answer_is_that_of_the_shown_documents_alone(index, alone, query, complete):
    options = {"mode": "keyword", "syntax": True, "complete": complete, "facets": ["topic", "year"]}
    expected = alone.search(query, 100, **options)
    assert told(index.search(query, 100, **options, **FILTER)) == told(expected)


@pytest.mark.parametrize("query", QUERIES)
def test_no_hidden_word_comes_from_the_model(index, query):
    results = index.search(query, syntax=True, expand=True, complete=True, **FILTER)
    answer = [[hit.to_dict(), hit.related] for hit in results], results.remarks(), results.corrected
    text = json.dumps(answer).lower()
    assert [word for word in HIDDEN_WORDS if word in text and word not in query] == []


@pytest.mark.parametrize("text", ["zentr", "se", "organis", "batter", "valve g", "secret ", "m"])
def test_completions_are_those_of_the_shown_documents(index, alone, text):
    assert set(index.complete(text, 50, **FILTER)) == set(alone.complete(text, 50))


def test_related_words_are_those_of_the_shown_documents(index):
    words = dict(index.words("gasket", 200, **FILTER))
    assert "flange" in words
    assert words.keys().isdisjoint(HIDDEN_WORDS)
    for unknown in "zentraxa", "zzqxv":
        with pytest.raises(NotFoundError, match="does not know"):
            index.words(unknown, **FILTER)


def test_a_hidden_word_weighs_in_coverage_as_one_that_is_nowhere(index):
    hidden, absent = (index.search(f"violin {word}", **FILTER) for word in ("zentraxa", "qqqqzz"))
    assert max(hit.coverage for hit in hidden) == max(hit.coverage for hit in absent) < 1


def test_a_hidden_document_cannot_be_highlighted(index):
    assert index.highlight("b0", "merger").text_highlights
    with pytest.raises(NotFoundError):
        index.highlight("b0", "merger", **FILTER)
