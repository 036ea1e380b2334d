"""A watch's matches are a record, which outlasts learning, edits and mistakes."""

import time

import pytest

from gistdex import Index
from gistdex.errors import NotFoundError, UsageError
from tests import planted

LEAK = {"id": "leak", "title": "gasket leak", "text": "the gasket on the flange has a leak"}
CAKE = {"id": "cake", "title": "honey cake", "text": "flour butter sugar and honey"}


def ids(index, name=None):
    return [match.id for match in index.watch_matches(name)]


@pytest.fixture
def watched(learned):
    learned.add_watch("leaks", "gasket leak")
    learned.add([LEAK, CAKE])
    return learned


def test_learning_and_later_documents_change_no_match(watched):
    watched.add([record | {"id": f"n{i}"} for i, record in enumerate(planted.records(60, seed=4))])
    before = watched.watch_matches()
    watched.learn(seed=3, settings={"steps": 5})
    watched.add([CAKE | {"id": f"cake {i}"} for i in range(50)])
    assert watched.watch_matches() == before
    assert len(before) > 3


def test_an_edit_makes_no_document_new_and_keeps_a_match_its_date(watched):
    (before,) = watched.watch_matches()
    old = watched.get("d0")
    watched.add([{"id": "d0", "text": f"{old.text} gasket leak"}, LEAK | {"title": "mended"}])
    watched.compact()
    (after,) = watched.watch_matches()
    assert (after.id, after.added, after.title) == (before.id, before.added, "mended")


def test_a_document_leaves_and_joins_the_list_as_it_changes(learned):
    learned.add_watch("open leaks", "gasket leak", where="year = 2030")
    learned.add([LEAK | {"year": 2030}, LEAK | {"id": "other", "year": 2029}])
    assert ids(learned) == ["leak"]
    learned.update([{"id": "leak", "year": 2029}, {"id": "other", "year": 2030}])
    assert ids(learned) == ["other"]
    learned.add([CAKE])
    assert ids(learned) == ["other"]


@pytest.mark.parametrize("shards", [None, 2])
def test_a_sheet_that_reuses_its_row_numbers_has_its_own_matches(shards, write):
    def load(*stories):
        rows = "".join(f"{n},{story['text']}\n" for n, story in enumerate(stories, 1))
        index.index(write("news.csv", f"id,text\n{rows}"), learn=False)

    with Index.create(shards=shards) as index:
        load(LEAK, CAKE)
        index.add_watch("leaks", "gasket leak")
        load(CAKE, LEAK, LEAK)
        assert sorted(ids(index)) == ["2", "3"]
        load(LEAK, CAKE, CAKE)
        assert ids(index) == ["1"]


def test_a_match_goes_with_its_document_and_does_not_pass_to_the_ids_next_one(watched):
    watched.delete("leak")
    assert ids(watched) == []
    watched.add([CAKE | {"id": "leak"}])
    assert ids(watched) == []


def test_what_a_dead_writer_did_not_judge_is_shown_and_then_recorded(learned_path, monkeypatch):
    with Index.open(learned_path) as index, monkeypatch.context() as patch:
        index.add_watch("leaks", "gasket leak")
        patch.setattr(Index, "_record_matches", lambda _: None)
        index.add([LEAK])
    with Index.open(learned_path, read_only=True) as index:
        (shown,) = index.watch_matches()
    with Index.open(learned_path) as index:
        index.learn(seed=3, settings={"steps": 5})
        assert index.watch_matches() == [shown]


def test_documents_are_new_even_if_the_clock_goes_back(watched, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000.0)
    watched.add([LEAK | {"id": "later"}])
    assert ids(watched) == ["later", "leak"]


def test_an_edited_watch_lists_what_it_matches_now(watched):
    added = watched.watches()[0].added
    watch = watched.edit_watch("leaks", new_name="baking", query="flour butter sugar")
    assert (watched.watches(), watch.added, ids(watched, "baking")) == ([watch], added, ["cake"])
    watched.edit_watch("baking", threshold=watched.watch_matches()[0].score + 0.1)
    assert ids(watched) == []
    watched.edit_watch("baking", threshold="default")
    watched.add_watch("leaks", "gasket leak")
    assert ids(watched) == ["cake"]


def test_an_edit_changes_only_what_it_names(watched):
    default = watched.edit_watch("leaks", like=["d0", "d4"], where="year > 2000").threshold
    watched.delete("d0")
    watch = watched.edit_watch("leaks", like=["d4", "d0"], threshold=0.9)
    assert (watch.query, watch.where, watch.threshold) == ("gasket leak", "year > 2000", 0.9)
    assert watched.edit_watch("leaks", threshold="default").threshold == pytest.approx(
        default, abs=0.05
    )
    watch = watched.edit_watch("leaks", like=["d0", "d4", "d8"], where="")
    assert (watch.like, watch.where, watch.chosen_threshold) == (("d4", "d8"), None, None)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"new_name": "other"}, UsageError),
        ({"query": "the"}, UsageError),
        ({"threshold": "high"}, UsageError),
        ({"where": "yaer > 2000"}, UsageError),
        ({"like": ["nowhere"]}, NotFoundError),
    ],
)
def test_a_bad_edit_changes_nothing(watched, change, error):
    watched.add_watch("other", "violin")
    before = watched.watches(), watched.watch_matches()
    with pytest.raises(error):
        watched.edit_watch("leaks", **change)
    assert (watched.watches(), watched.watch_matches()) == before


def test_a_removal_can_be_undone_for_a_week(watched, monkeypatch):
    watches, matches = watched.watches(), watched.watch_matches()
    watched.remove_watch("leaks")
    watched.add([LEAK | {"id": "missed"}])
    assert watched.watch_matches() == []
    assert [watched.restore_watch("leaks")] == watches
    assert (ids(watched)[0], watched.watch_matches()[1:]) == ("missed", matches)

    watched.remove_watch("leaks")
    watched.add_watch("leaks", "violin")
    assert ids(watched) == []
    with pytest.raises(UsageError, match="another watch"):
        watched.restore_watch("leaks")
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    with pytest.raises(NotFoundError, match="7 days"):
        watched.restore_watch("leaks")


def test_a_preview_is_what_the_watch_would_match(learned):
    asked = {"query": "gasket leak", "where": "year > 2005", "threshold": 0.6}
    preview = learned.preview_watch(**asked, k=1_000)
    assert learned.watches() == []
    watch = learned.add_watch("leaks", **asked)
    found = {match.id: match.score for match in learned.filter(planted.records())}
    assert {match.id: match.score for match in preview.matches} == pytest.approx(found)
    assert watch.would_match == preview.would_match == dict(preview.counts)[0.6] == len(found) > 0
    assert 0.6 > preview.near_misses[0].score >= preview.near_misses[-1].score > 0
    assert preview.default_threshold == learned.edit_watch("leaks", threshold="default").threshold


def test_a_misspelt_field_is_refused(learned):
    with pytest.raises(UsageError, match="did you mean 'topic'"):
        learned.add_watch("w", "valve", where="topci = 'valves'")
    with pytest.raises(UsageError, match="owner"):
        learned.preview_watch("valve", where="owner = 'kim'")


def test_the_commands(gistdex, watched, learned_path):
    assert "near misses" in gistdex("watch", "preview", learned_path, "gasket leak").stdout
    edit = "watch", "edit", learned_path, "leaks"
    (watch,) = gistdex(*edit, "--threshold", "0.3", "--like", "d0", "--json").json
    assert (watch["query"], watch["like"], watch["threshold"]) == ("gasket leak", ["d0"], 0.3)
    (watch,) = gistdex(*edit, "--threshold", "default", "--like", "", "--json").json
    assert (watch["like"], watch["chosen_threshold"]) == ([], None)
    gistdex(*edit, "--threshold", "high", status=2)
    gistdex("watch", "remove", learned_path, "leaks")
    assert "'leaks'" in gistdex("watch", "restore", learned_path, "lekas", status=1).stderr
    gistdex("watch", "restore", learned_path, "leaks")
    assert ids(watched) == ["leak"]
