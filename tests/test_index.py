"""`Index` as a Python object."""

import gc
import tempfile
from itertools import product

import numpy as np
import pandas as pd
import pytest

from gistdex import Index
from gistdex.errors import UsageError
from tests import planted


@pytest.fixture
def temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_it_is_a_collection_of_documents(learned):
    assert "d7" in learned and "d7x" not in learned
    assert [document.id for document in learned] == [record["id"] for record in planted.records()]


def test_a_path_given_to_the_constructor_gets_the_right_call(tmp_path):
    with pytest.raises(UsageError, match=r"Index\.open\('notes\.gdx'\)"):
        Index("notes.gdx")


def test_a_temporary_index_goes_when_it_is_closed_or_forgotten(temporary_folder):
    with Index.create() as index:
        index.add([{"id": "1", "text": "valve"}])
        assert len(index) == 1 and any(temporary_folder.iterdir())
    Index.create()
    gc.collect()
    with pytest.raises(UsageError):
        Index.create(shards=0)
    assert not any(temporary_folder.iterdir())


def test_add_learns_only_when_asked(empty):
    empty.add(planted.records(60))
    assert empty.info()["model"] is None
    empty.add([], learn=True)
    assert empty.info()["model"] == "gist"


def test_a_task_on_a_plain_folder_reads_the_files_as_they_are_now(tmp_path, write):
    write("notes/a.txt", text := planted.TOPICS["valves"])
    with Index.of_folder(tmp_path / "notes") as index:
        assert index.duplicates() == []
        write("notes/b.txt", f"{text}!")
        assert [group.ids for group in index.duplicates()] == [["a.txt", "b.txt"]]
        before = index.version()
        write("notes/c.txt", "an otter")
        assert index.version() != before
        write("notes/d.txt", "a heron")
        index.backup(tmp_path / "copy")
    with Index.open(tmp_path / "copy") as copy:
        assert len(copy) == 4


def test_an_id_may_be_a_number_of_any_kind(empty):
    empty.add({"id": n, "text": text} for n, text in enumerate(["mast keel", "mast", "keel hull"]))
    run = empty.run({0: "mast keel"}, mode="keyword", exclude_self=True)
    assert run[0].keys() == {"1", "2"}
    measured = empty.eval({0: "hull"}, {0: {np.int64(2): 1}}, mode="keyword")
    assert {one.measure: one.value for one in measured}["MAP"] == 1
    assert [document.id for document in empty.suggest(skip=[0, 2])] == ["1"]
    assert empty.delete(np.int64(1), np.array([2])) == 2


def test_one_path_is_one_source_and_not_a_source_for_each_letter(learned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted.write_jsonl(tmp_path / "rows.jsonl", planted.records(40))
    learned.label({"d0": "valves", "d1": "recipes"})
    learned.add_watch("boats", "mast keel", threshold=0)
    for source in "rows.jsonl", tmp_path / "rows.jsonl":
        assert len(learned.join(sources=source)) == len(learned.classify(sources=source)) == 40
        assert learned.update(sources=source).unchanged == 40
        assert learned.learn("lsa", sources=source)
        assert list(learned.filter(sources=source))


def test_labels_and_judgements_of_the_wrong_shape_are_explained(learned):
    frame = pd.DataFrame({"id": ["d0"], "label": ["valves"]})
    for labels, method in product([frame, ["d0"]], [learned.label, learned.set_labels]):
        with pytest.raises(UsageError, match=r"dict\(zip\(ids, labels\)\)"):
            method(labels)
    for qrels in frame, {"q": ["d0"]}, {"q": {"d0": "high"}}, None:
        with pytest.raises(UsageError, match="document id: grade"):
            learned.eval({"q": "valve"}, qrels)
    assert learned.create_labels(["a", "b"]) == {"a": 1, "b": 2}
    with pytest.raises(UsageError, match="one new name"):
        learned.rename_label("a", ["c", "d"])


@pytest.mark.parametrize("k", ["3", 2.0, None, -1])
def test_a_k_that_is_no_count_is_named(learned, k):
    with pytest.raises(UsageError, match="whole numbers"):
        learned.search("valve", k)


def test_a_list_in_place_of_a_path_is_told_what_to_do(empty, tmp_path):
    for call in empty.index, lambda paths: next(empty.follow(paths)):
        with pytest.raises(UsageError, match=r"not list: give several as \*paths"):
            call([tmp_path])
