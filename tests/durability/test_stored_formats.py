"""Indexes written by earlier versions open whole. `stored_index.py` says what is in them."""

import shutil
import sqlite3
from contextlib import closing
from itertools import product

import pytest

from gistdex import Document, Index
from gistdex.errors import StorageError
from gistdex.store.sqlite.clicks import clicks_by_query
from gistdex.store.sqlite.database import FORMAT
from tests.durability.stored_index import STORED
from tests.durability.stored_sources import BUILT_IN, SOURCES, write_sources
from tests.durability.users import read_only

ODD_ID = "Łódź 🦦"


FORMATS = range(1, FORMAT + 1)


@pytest.fixture(params=[*product(FORMATS, ["as it is", "reanalysed"])], ids=str)
def stored(request, tmp_path):
    number, state = request.param
    shutil.unpack_archive(STORED / f"format-{number}.zip", tmp_path)
    with Index.open(tmp_path) as index:
        if state == "reanalysed":
            index.reanalyse()
        assert clicks_by_query(tmp_path)
        yield index


def ids(hits):
    return [hit.id for hit in hits]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_its_documents_are_whole(stored):
    assert stored.check() == []
    assert {d.id for d in stored.export()} == {ODD_ID, "long", *(f"d{i}" for i in range(119))}
    text = "valve gasket leak, pressure relief valve (PRV)"
    assert stored.get(ODD_ID) == Document(ODD_ID, text, fields={"year": 2024, "tags": ["a", "b"]})
    assert stored.info()["types"]["day"] == "date"


def test_its_keywords_fields_and_codes_answer(stored):
    (hit,) = stored.search("otter", mode="keyword")
    assert hit.id == "long"
    assert hit.passage.start > 0
    assert ids(stored.search('"relief valve"', syntax=True)) == [ODD_ID]
    assert ids(stored.search("valve", where="tags = 'b'")) == [ODD_ID]
    assert {hit.fields["topic"] for hit in stored.search("cello", mode="semantic")} == {"music"}


def test_its_labels_watches_synonyms_and_tuning_hold(stored):
    assert stored.labels() == {"valves": 4, "recipes": 4, "sailing": 4, "music": 4}
    assert [(match.watch, match.id) for match in stored.watch_matches()] == [("leaks", ODD_ID)]
    assert {hit.fields["topic"] for hit in stored.search("yacht", 3)} == {"sailing"}
    tuned = sum(hit.fields["year"] for hit in stored.search("violin", 5))
    assert stored.reset_tuning()
    assert tuned > sum(hit.fields["year"] for hit in stored.search("violin", 5))


def test_it_can_be_changed_and_compacted(stored):
    assert stored.add([stored.get("d50"), {"id": "d1", "text": "cello sonata"}]).unchanged == 1
    stored.compact()
    assert stored.check() == []
    hit = stored.search("cello sonata", mode="semantic", where="labels = 'recipes'")[0]
    assert hit.id == "d1"


@pytest.mark.parametrize("kind", ["format", "sharded"])
@pytest.mark.parametrize("number", FORMATS)
def test_it_answers_read_only_as_it_does_once_it_is_migrated(tmp_path, kind, number):
    def answers(index):
        assert {hit.fields["topic"] for hit in index.search("yacht", 3)} == {"sailing"}
        assert {hit.fields["topic"] for hit in index.search("cello", mode="semantic")} == {"music"}
        assert index.matching("d50")[:1] == ["d50"]  # Format 1 did not search ids.
        return sorted(index, key=lambda d: d.id), index.sources(), index.info()["vocabulary"]

    shutil.unpack_archive(STORED / f"{kind}-{number}.zip", path := tmp_path / "index")
    untouched = contents(path)
    with read_only(path), Index.open(path) as index:
        before = answers(index)
    assert contents(path) == untouched
    with Index.open(path) as index:
        assert (answers(index), index.check()) == (before, [])


@pytest.mark.parametrize("kind", ["format", "sharded"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_unasked_it_matches_what_a_new_index_of_its_documents_does(tmp_path, kind, number):
    """Format 1 had no function words, no joined words and no words of fields."""
    queries = "wifi", '"near the valve"', '"near a valve"', '"drops valve"', "d50", "PRV", "leaks"
    shutil.unpack_archive(STORED / f"{kind}-{number}.zip", tmp_path / "old")
    with Index.open(tmp_path / "old") as old, Index.create(tmp_path / "new") as new:
        new.add(old, language="english")
        found, wanted = ([set(i.matching(q, syntax=True)) for q in queries] for i in (old, new))
    assert found == wanted and sum(map(bool, wanted)) >= 3


def test_what_a_killed_migration_has_left_goes_with_the_next_write(tmp_path, monkeypatch):
    shutil.unpack_archive(STORED / "format-3.zip", tmp_path)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr("gistdex.store.derived.sweep_earlier_formats", None)
        Index.open(tmp_path)
    assert list(tmp_path.glob("keywords-*"))
    with Index.open(tmp_path) as index:
        assert index.delete("d0") == 1 and index.check() == []
    assert not [*tmp_path.glob("keywords-*"), *tmp_path.glob("model-*")]


def test_a_change_that_has_reached_some_shards_is_told_of_and_finished(tmp_path, caplog):
    shutil.unpack_archive(STORED / "sharded-1.zip", tmp_path)
    with Index.open(tmp_path) as index:
        (tmp_path / "shards" / "0001").rename(tmp_path / "away")
        with pytest.raises(StorageError, match="is missing"):
            index.reanalyse("english,german")
        (tmp_path / "away").rename(tmp_path / "shards" / "0001")
    with Index.open(tmp_path) as index:
        assert index.search("valve") and "has not reached every shard" in caplog.text
        index.delete("d0")
        assert (index.matching("wifi"), index.check()) == (["late"], [])


@pytest.mark.parametrize("number", [1, 2, 3])
def test_opening_migrates_it_and_leaves_no_file_of_the_old_format(tmp_path, number):
    shutil.unpack_archive(STORED / f"format-{number}.zip", path := tmp_path / "index")
    with Index.open(path) as index:
        assert ids(index.search('"relief valve"', syntax=True)) == [ODD_ID]
        assert not [*path.glob("keywords-*"), *path.glob("model-*"), *path.glob("cache/postings-*")]
        index.add([{"id": "new", "text": "a relief valve"}])
        assert (index.info()["format"], index.check()) == (FORMAT, [])
        assert index.matching('"relief valve"', syntax=True) == ["new", ODD_ID]


@pytest.mark.parametrize("way", ["named", "all", "moved"])
@pytest.mark.parametrize("kind", ["plain", "sharded"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_its_next_sync_neither_doubles_nor_loses(tmp_path, monkeypatch, number, kind, way):
    shutil.unpack_archive(STORED / f"sources-{number}.zip", tmp_path)
    write_sources(folder := tmp_path / "documents")
    for file in () if way == "moved" else (tmp_path / kind).rglob("store.sqlite"):
        with closing(sqlite3.connect(file)) as connection, connection:
            table = "origins" if number > 1 else "documents"
            statement = f"UPDATE {table} SET origin = replace(origin, ?, ?)"
            connection.execute(statement, (str(BUILT_IN), str(folder)))
    monkeypatch.chdir(tmp_path if way == "all" else folder)
    with Index.open(tmp_path / kind) as index:
        before = {document.id: document.labels for document in index}
        assert sum(source.documents for source in index.sources()) == len(before) >= 11
        # Format 1 read no archives, and only a folder that is named gains files.
        new = {"notes/old.zip/manual.txt": ()} if number == 1 and way != "all" else {}
        for added in (len(new), 0):
            changes = index.index(*() if way == "all" else SOURCES, learn=False)
            assert (changes.problems, changes.added, changes.set_aside) == ([], added, 0)
            assert {document.id: document.labels for document in index} == before | new
        (folder / "notes/pump.md").rename(folder / "notes/renamed.md")
        (folder / "loose/private.txt").write_text("It was never named.")
        (folder / "notes/deep/fan.txt").unlink()
        changes = index.index(folder / "notes", learn=False)
        assert (changes.problems, changes.moved, changes.set_aside) == ([], 1, 1)
        assert index.index(learn=False).added == 0
        assert index.get("notes/renamed.md").labels == before["notes/pump.md"]
        assert index.check() == []
