"""Correcting labels, and taking a correction back."""

import json

import pytest

from gistdex.errors import NotFoundError, UsageError

RECORDS = [
    {"id": "a", "text": "first", "labels": ["sport"], "price": 5},
    {"id": "b", "text": "second", "labels": ["Sport", "sport"], "price": 7},
    {"id": "c", "text": "third"},
    {"id": "d", "text": "fourth"},
]


@pytest.fixture
def index(empty):
    empty.add(RECORDS, language="english", label="labels")
    empty.label({"c": "arts"})
    return empty


def labels(index):
    return {document.id: document.labels for document in index.export()}


def test_a_bulk_change_tells_what_it_overwrites_and_is_undone_exactly(index):
    before, everything = labels(index), dict.fromkeys("abcdz", "news")
    planned = index.set_labels(everything, dry_run=True)
    assert labels(index) == before
    assert index.set_labels(everything) == planned
    assert (planned.overwritten, planned.missing, planned.before) == (
        ["a", "b", "c"],
        ["z"],
        before,
    )
    assert index.set_labels(everything).before == {}  # The second click of a double click.

    index.undo_labels(json.loads(json.dumps(planned.to_dict())))
    assert labels(index) == before
    assert {d.id: d.from_source for d in index.labelled()} == {"a": True, "b": True, "c": False}


def test_an_undo_passes_over_what_was_deleted_or_labelled_again(index):
    changes = index.set_labels(dict.fromkeys("acd", "news"))
    index.delete("a")
    index.label({"d": "later"})
    undone = index.undo_labels(changes)
    assert (undone.after, undone.missing, undone.skipped) == ({"c": ("arts",)}, ["a"], ["d"])
    assert index.undo_labels(changes).after == {}
    with pytest.raises(UsageError, match="same ids"):
        index.undo_labels({"before": {"c": []}, "after": {}})


def test_without_overwriting_only_the_unlabelled_change(index):
    changes = index.set_labels(dict.fromkeys("acd", "news"), overwrite=False)
    assert (changes.after, changes.skipped) == ({"d": ("news",)}, ["a", "c"])


def test_a_sources_labels_can_be_removed_and_had_again(index):
    index.set_labels({"a": []})
    index.add([RECORDS[0] | {"text": "edited"}])
    assert labels(index)["a"] == ()
    assert [hit.id for hit in index.search("", where="label = 'sport'", mode="keyword")] == ["b"]
    assert index.set_labels({"a": None}).after == {"a": ("sport",)}


def test_renaming_merges_and_removes_and_can_be_undone(index):
    before = labels(index)
    merged = index.rename_label("sport", "Sport")
    assert index.labels() == {"Sport": 2, "arts": 1}
    removed = index.rename_label("Sport", None)
    assert index.labels() == {"arts": 1}
    index.undo_labels(removed)
    index.undo_labels(merged)
    assert labels(index) == before
    with pytest.raises(NotFoundError, match="did you mean 'arts'"):
        index.rename_label("atrs", "art")
    with pytest.raises(UsageError, match="empty"):
        index.rename_label("arts", " ")


def test_a_labels_key_stays_through_new_labels_renaming_and_undoing(index):
    assert index.label_keys() == {"Sport": 1, "arts": 2, "sport": 3}
    assert index.create_labels("ARTS", "film", "Film", "sport") == {
        "arts": 2,
        "film": 4,
        "sport": 3,
    }
    index.label({"d": "Aardvarks"})
    before = index.label_keys()
    assert before == {"Sport": 1, "arts": 2, "sport": 3, "film": 4, "Aardvarks": 5}

    changes = [index.rename_label(*pair) for pair in [("film", "cinema"), ("sport", "Sport")]]
    assert index.label_keys() == {"Sport": 1, "arts": 2, "cinema": 4, "Aardvarks": 5}
    for change in changes:
        index.undo_labels(change.to_dict())
    assert index.label_keys() == before
    index.rename_label("arts", None)
    assert index.create_labels("news") == {"news": 2}


def test_a_fields_value_is_renamed_in_its_own_type(index):
    changes = index.rename_label("5", "50", field="Price")
    assert index.get("a").fields["price"] == 50
    index.undo_labels(changes)
    assert index.get("a").fields["price"] == 5


def test_labelled_documents_are_listed_latest_first(index):
    index.label({"d": "sport"})
    index.compact()
    assert [document.id for document in index.labelled()] == ["d", "c", "b", "a"]
    (listed,) = index.labelled("sport", k=1, offset=1)
    assert (listed.id, listed.title, listed.labels) == ("b", "second", ("Sport", "sport"))


def test_a_sources_new_value_is_not_hidden_in_silence(index, caplog):
    index.label({"a": 12}, field="price")
    index.add([RECORDS[0] | {"text": "edited"}, RECORDS[2] | {"text": "edited"}])
    assert "hides" not in caplog.text
    index.add([RECORDS[0] | {"price": 99}, RECORDS[2] | {"labels": ["film"]}])
    assert "new price ('a' shows 12, not 99)" in caplog.text
    assert "new labels ('c' shows ['arts'], not ['film'])" in caplog.text
    index.label({"a": None}, field="price")
    assert index.get("a").fields["price"] == 99


def test_the_command(gistdex, learned, learned_path):
    learned.label({"d1": "a", "d2": "b", "d3": "c"})
    (renamed,) = gistdex("label", learned_path, "--rename", "a", "b", "--json").json
    assert renamed == {"changed": 1, "counts": {"b": 2, "c": 1}}
    gistdex("label", learned_path, "--remove", "c")
    assert [row["id"] for row in gistdex("label", learned_path, "--list", "--json").json] == [
        "d1",
        "d2",
    ]
    gistdex("label", learned_path, status=2)


def test_an_undo_follows_the_renames_that_came_after_it(learned):
    first = learned.set_labels({"d0": "valvs", "d4": "valvs"})
    second = learned.set_labels({"d0": "pipes"})
    mistake = learned.rename_label("pipes", "pies")
    learned.undo_labels(mistake)
    learned.rename_label("valvs", "valves")
    assert learned.undo_labels(second.to_dict()).skipped == []
    assert learned.labels() == {"valves": 2}
    assert learned.undo_labels(first).skipped == []
    assert learned.labels() == {}
