"""Search as you type, and suggestions."""

import pytest

from gistdex import Index

TEXTS = {
    "tea": "Drinking green tea in the morning",
    "teacher": "A teacher of teachers, and her teaching",
    "water": "Drinking water",
    "speech": "Speech recognition",
    "odd": "The recognitionist",
    "turn": "A turf war",
    "flow1": "Turbulent flow in the boundary layer. Turbulence grows",
    "flow2": "Turbulent flow near a boundary layer",
    "flow3": "A turbulent wake",
    "lay1": "Laying bricks for the layout",
    "lay2": "A layout",
    "lay3": "The layout of a café",
}


@pytest.fixture(scope="module", params=[None, 2], ids=["plain", "sharded"])
def index(request, tmp_path_factory):
    with Index.create(tmp_path_factory.mktemp("typing") / "index", shards=request.param) as opened:
        opened.add([{"id": id, "text": text} for id, text in TEXTS.items()], language="english")
        yield opened


@pytest.fixture
def typed(index):
    return lambda text, **options: index.search(text, mode="keyword", complete=True, **options)


def ids(results):
    return [hit.id for hit in results]


def test_an_unfinished_word_finds_its_completions(index, typed):
    results = typed("turb")
    assert sorted(ids(results)) == ["flow1", "flow2", "flow3"]
    assert (results.total, results.missing, results.corrected) == (3, [], None)
    assert results[0].coverage == 1
    assert results[0].snippet[slice(*results[0].highlights[0])].lower() == "turbulent"
    assert not index.search("turb", mode="keyword")


@pytest.mark.parametrize("text", ["turb ", "turb.", "turb zzqx", '"turb"', "zzqx -turb"])
def test_only_a_free_last_word_is_completed(typed, text):
    assert not typed(text, syntax=True)


def test_completions_are_no_demand(typed):
    assert {"water", "tea", "flow1"} <= set(ids(typed("drinking turb")))
    assert sorted(ids(typed("drinking zzq"))) == ["tea", "water"]


def test_a_whole_word_stays_ahead_of_its_completions(typed):
    assert ids(typed("tea"))[0] == "tea"
    assert ids(typed("drinking tea"))[:2] == ["tea", "water"]


def test_a_correction_stays_ahead_of_completions(typed):
    results = typed("recognitio")
    assert (results.corrected, ids(results)[0]) == ("recognition", "speech")
    assert typed("speech recogntion").corrected == "speech recognition"


@pytest.mark.parametrize("syntax", [False, True])
def test_a_completion_meets_the_demand_for_all_words(typed, syntax):
    assert ids(typed("wake turb", all_words=True, syntax=syntax)) == ["flow3"]


def test_the_rest_of_the_query_chooses_between_completions(learned):
    for text, word in ("rudder keel ball", "ballast"), ("violin cello ball", "ballad"):
        hits = learned.search(text, 3, complete=True)
        assert all(word in f"{hit.title} {hit.document.text}" for hit in hits)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("turbul", ["turbulent", "turbulent flow", "turbulence"]),
        ("TURBUL", ["turbulent"]),
        ("lay", ["layout"]),
        ("the Boundary lay", ["the Boundary layer"]),
        ("turbulent ", ["turbulent flow"]),
        ("+turbul", ["+turbulent"]),
        ("cafe", ["café"]),
    ],
)
def test_suggestions_are_words_and_repeated_phrases_likeliest_first(index, text, first):
    assert index.complete(text)[: len(first)] == first
    assert index.complete(text, 1) == first[:1]


@pytest.mark.parametrize("text", ["", " ", "zzq", "*", "%", "\0", "\ud83d", "a" * 5_000, "wake "])
def test_there_may_be_no_suggestion(index, text):
    assert index.complete(text) == []
