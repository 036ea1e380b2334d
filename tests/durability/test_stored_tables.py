"""An index that began in format 1 reads by today's rules, and its rows keep their ids."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from gistdex import Index
from tests.durability.stored_index import STORED
from tests.durability.stored_sources import BUILT_IN
from tests.durability.stored_tables import FRAME, write_tables

CHOSEN = {"named/draft.txt", "named/script.py"}
"""Format 1 took the first, which git ignores, and not the second."""


@pytest.fixture(params=[1, 3], ids="format {}".format)
def folder(request, tmp_path, monkeypatch):
    """Holds the indexes, and the files that they know."""
    shutil.unpack_archive(STORED / f"tables-{request.param}.zip", tmp_path)
    write_tables(tmp_path)
    for file in tmp_path.rglob("store.sqlite"):
        with closing(sqlite3.connect(file)) as connection, connection:
            [version] = connection.execute("PRAGMA user_version").fetchone()
            table = "origins" if version > 1 else "documents"
            statement = f"UPDATE {table} SET origin = replace(origin, ?, ?)"
            connection.execute(statement, (str(BUILT_IN), str(tmp_path)))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def ids(index):
    return {document.id for document in index}


@pytest.mark.parametrize("paths", [("hashed", "named"), ()], ids=["named", "all"])
@pytest.mark.parametrize("kind", ["plain", "sharded"])
def test_rows_keep_their_hashed_ids(folder, kind, paths):
    with Index.open(folder / f"{kind}.gdx") as index:
        before = ids(index)
        for _ in range(2):
            assert index.index(*paths, learn=False).problems == []
            assert index.add(FRAME, learn=False).unchanged == 2
            assert ids(index) - CHOSEN == before - CHOSEN
            for table in folder.glob("hashed/*.csv"):  # So that it is read again.
                table.write_text(table.read_text() + "\n")
        if paths:  # Until a folder of format 1 is named, only its known files are synced.
            assert ids(index) & CHOSEN == {"named/script.py"}
        assert all(source.reading["literal"] for source in index.sources() if source.path)


def test_every_one_of_those_ids_depends_on_the_option(folder, gistdex):
    with Index.open(folder / "plain.gdx") as index:
        hashed = {id for id in ids(index) if len(id) == 16 and "/" not in id}
        index.index("hashed", learn=False)
    gistdex("index", "plain.gdx", "hashed", "--no-literal", "--prune", "--yes", "--no-learn")
    with Index.open(folder / "plain.gdx") as index:
        assert index.add(FRAME, learn=False).added == 2
        assert {"OPS-1", "hashed/package.json"} <= ids(index)
        kept = {index.get(id).text for id in hashed & ids(index)}
        assert kept == {"damp wall", *FRAME.text}  # The first of the merged cells is as it was.


def test_an_index_without_hashed_ids_takes_up_all_of_todays_rules(folder):
    with Index.open(folder / "named.gdx") as index:
        before = ids(index)
        index.index("named", learn=False)
        assert ids(index) == before ^ CHOSEN
        assert (index.get("t1").title, index.get("t1").text) == ("Chimney", "It smokes")
        index.index("hashed/jira.csv", learn=False)
        assert "OPS-1" in ids(index)


def test_each_source_gets_its_own_id_column_though_only_the_last_was_kept(folder):
    with Index.open(folder / "columns.gdx") as index:
        changes = index.index(learn=False)
        assert (changes.unchanged, changes.added, changes.replaced) == (3, 0, 0)
        assert [s.reading["id"] for s in index.sources() if s.path] == ["Part", "Badge"]
