"""Keeping watches, and what they match among documents that are indexed later."""

from datetime import UTC, datetime, timedelta

import pytest

from gistdex import Index
from gistdex.errors import NotFoundError, UsageError
from gistdex.tasks.watches import scoring
from tests import planted

LEAK = {"id": "leak", "title": "gasket leak", "text": "the gasket on the flange has a leak"}
CAKE = {"id": "cake", "title": "honey cake", "text": "flour butter sugar and honey"}


def matched(index, name=None, **options):
    return [(match.watch, match.id) for match in index.watch_matches(name, **options)]


def test_matches_are_among_documents_added_since_and_newest_first(learned):
    learned.add_watch("leaks", "gasket leak")
    assert matched(learned) == []
    learned.add([LEAK, CAKE])
    learned.add_watch("baking", "flour butter sugar")
    learned.add([LEAK | {"id": "later"}, CAKE | {"id": "bun"}])
    assert matched(learned, "leaks") == [("leaks", "later"), ("leaks", "leak")]
    assert matched(learned, "baking") == [("baking", "bun")]
    assert len(matched(learned)) == 3


def test_labelling_and_compacting_make_no_document_new(learned):
    learned.add([LEAK])
    learned.add_watch("leaks", "gasket leak")
    learned.label({"leak": "urgent"})
    learned.add([LEAK | {"id": "new"}, LEAK | {"id": "gone"}])
    learned.delete("gone")
    before = learned.watch_matches()
    learned.compact()
    assert matched(learned) == [("leaks", "new")]
    assert learned.watch_matches()[0].score == pytest.approx(before[0].score)


def test_a_document_added_after_the_last_ones_were_compacted_away_is_new(learned):
    learned.add([CAKE])
    learned.add_watch("leaks", "gasket leak")
    learned.delete("cake")
    learned.compact()
    learned.add([LEAK])
    assert matched(learned) == [("leaks", "leak")]


def test_since_looks_back_before_the_watch(learned):
    watch = learned.add_watch("leaks", "gasket leak")
    assert len(matched(learned, since="24h")) == watch.would_match > 0
    assert len(matched(learned, since="2001-01-01")) == watch.would_match
    assert matched(learned, since=datetime.now(UTC) + timedelta(hours=1)) == []
    with pytest.raises(UsageError, match="7d"):
        learned.watch_matches(since="last week")


def test_would_match_follows_the_threshold_and_is_what_filter_finds(learned):
    counts = []
    for threshold in 0.3, 0.6, 0.95:
        watch = learned.add_watch("leaks", "gasket leak", threshold=threshold)
        assert watch.would_match == len(list(learned.filter(planted.records())))
        counts.append(watch.would_match)
    assert counts[0] > counts[1] > counts[2] > 0
    assert len(learned.watches()) == 1


def test_moving_the_threshold_keeps_earlier_matches(learned):
    learned.add_watch("leaks", "gasket leak")
    learned.add([LEAK])
    learned.add_watch("leaks", "gasket leak", threshold=0.5)
    assert matched(learned) == [("leaks", "leak")]


def test_a_sample_and_the_best_hits_calibrate_like_the_whole(learned, monkeypatch):
    whole = learned.add_watch("whole", "gasket leak", threshold=0.2)
    monkeypatch.setattr(scoring, "SAMPLE", 120)
    monkeypatch.setattr(scoring, "_BEST_HITS", 20)
    sampled = learned.add_watch("sampled", "gasket leak", threshold=0.2)
    assert sampled.calibration.best_keyword == whole.calibration.best_keyword
    assert sampled.calibration.best_lift == pytest.approx(whole.calibration.best_lift, rel=0.02)
    assert sampled.would_match == pytest.approx(whole.would_match, rel=0.25)


def test_learn_calibrates_again_and_keeps_a_chosen_threshold(empty):
    empty.add_watch("own", "gasket leak", threshold=0.8)
    assert empty.add_watch("usual", "gasket leak").would_match == 0
    empty.add(planted.records(), language="english")
    empty.learn(settings={"steps": 30})
    own, usual = empty.watches()
    assert own.threshold == 0.8
    assert usual.would_match > own.would_match > 0
    assert max(match.score for match in empty.watch_matches()) == pytest.approx(1, abs=0.15)


def test_a_watch_on_a_common_topic_matches_most_of_it_and_nothing_else(learned):
    short = learned.add_watch("short", "gasket leak")
    assert learned.add_watch("long", planted.TOPICS["valves"]).threshold > short.threshold
    new = planted.records(80, seed=7)
    on_topic = {record["id"] for record in new if record["topic"] == "valves"}
    found = {match.id for match in learned.filter(new) if match.watch == "short"}
    assert found <= on_topic
    assert len(found) > 0.6 * len(on_topic)


def test_a_watch_by_example_outlives_the_example(learned):
    learned.add_watch("sea", like=["d2", "d6"])
    learned.delete("d2", "d6")
    learned.learn(seed=1)
    fresh = planted.records(80, seed=1)
    topics = {record["id"]: record["topic"] for record in fresh}
    assert {topics[match.id] for match in learned.filter(fresh)} == {"sailing"}


def test_watches_from_a_file_are_plain_words(learned, tmp_path):
    (tmp_path / "topics.tsv").write_text("7\tgasket -leak\n8\tviolin cello\n")
    assert [watch.name for watch in learned.add_watches(tmp_path / "topics.tsv")] == ["7", "8"]
    assert [(match.watch, match.id) for match in learned.filter([LEAK])] == [("7", "leak")]


def test_watches_are_stored_and_can_be_removed(learned_path):
    with Index.open(learned_path) as index:
        added = index.add_watch("Łódź 🦦", "violin", where="year > 2010")
    with Index.open(learned_path) as index:
        assert index.watches() == [added]
        index.remove_watch("Łódź 🦦")
        assert index.watches() == []
        for unknown in index.remove_watch, index.watch_matches:
            with pytest.raises(NotFoundError, match="watch list"):
                unknown("Łódź 🦦")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"query": "the of"}, "nothing to look for"),
        ({"query": "valve", "name": " "}, "needs a name"),
        ({"query": "valve", "threshold": float("nan")}, "threshold"),
        ({"query": "valve", "threshold": -1}, "threshold"),
        ({"query": "valve " * 20_000}, "limit"),
        ({"query": "valve", "where": "year >"}, "expected a value"),
        ({"where": "year > 2000", "threshold": 0.5}, "no word"),
    ],
)
def test_a_bad_watch_is_refused(learned, arguments, message):
    with pytest.raises(UsageError, match=message):
        learned.add_watch(**{"name": "w"} | arguments)
    assert learned.watches() == []


def test_one_bad_query_adds_none(learned):
    with pytest.raises(UsageError, match="'b'"):
        learned.add_watches({"a": "valve", "b": "the"})
    assert learned.watches() == []


def test_a_field_that_no_document_has_had_can_be_watched(learned, caplog):
    learned.add_watch("kim", where="owner = 'kim'")
    assert "owner" in caplog.text
    learned.add([LEAK | {"owner": "kim"}, CAKE | {"owner": "lee"}])
    assert matched(learned) == [("kim", "leak")]
