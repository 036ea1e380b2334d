"""`Index` as a Python object."""

import gc
import tempfile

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
