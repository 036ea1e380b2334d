"""The first sync of an index from before format 4, which had no ledger."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from gistdex import Index
from gistdex.web.uploads.files import as_sources
from tests.ingest.helpers import counts, labelled, texts

WITHOUT_LEDGER = """
    DELETE FROM sources; DELETE FROM files; DELETE FROM settings WHERE name = 'has_ledger';
    UPDATE contents SET annotations = json_remove(annotations, '$.replaces');
"""


@pytest.fixture
def upgraded(index, tmp_path):
    """Opens a copy of the index that knows only what format 3 knew."""
    opened = []

    def upgrade():
        index.backup(path := tmp_path / "old.gdx")
        for file in path.rglob("store.sqlite"):
            with closing(sqlite3.connect(file)) as connection:
                connection.executescript(WITHOUT_LEDGER)
        opened.append(Index.open(path))
        return opened[0]

    yield upgrade
    opened[0].close()


def test_a_source_that_had_other_options_waits_to_be_named(sync, write, upgraded):
    sync(first := write("a.csv", "key,notes,text\nA,otter,x\n"), id="key", text="notes")
    sync(write("b.csv", "sku,text\nB,heron\n"), id="sku", text="text")
    index = upgraded()
    (problem,) = index.index(learn=False, prune=True, yes=True).problems
    assert "a.csv may have been read with other options" in problem
    assert counts(index.index(first, id="key", text="notes", learn=False)) == {"unchanged": 1}
    assert counts(index.index(learn=False)) == {"unchanged": 2}
    assert texts(index) == {"A": "otter", "B": "heron"}


def test_an_update_stays_until_its_source_changes(index, sync, write, upgraded):
    sync(path := write("a.csv", "id,text,owner\n1,otter,bob\n"))
    index.add([{"id": "1", "text": "otter", "owner": "kim"}])  # As format 3 stored an update.
    index = upgraded()
    for _ in range(2):
        index.index(learn=False)
        assert index.get("1").fields == {"owner": "kim"}
        os.utime(path)
    path.write_text("id,text,owner\n1,otter,lee\n")
    index.index(learn=False)
    assert index.get("1").fields == {"owner": "lee"}


def test_a_file_that_was_edited_before_it_is_read(sync, notes, upgraded):
    for text in "second", "third":
        sync(notes)
        (notes / "1.txt").write_text(text)
    (index := upgraded()).index(learn=False)
    assert index.get("notes/1.txt").text == "third"


def test_a_file_that_was_renamed_before_it_keeps_its_label(index, sync, notes, upgraded):
    sync(notes)
    index.label({"notes/1.txt": "kept"})
    (notes / "1.txt").rename(notes / "one.txt")
    (index := upgraded()).index(learn=False)
    assert labelled(index) == {"notes/one.txt": "kept"}


def test_a_dry_run_changes_no_document_or_source(sync, notes, upgraded):
    sync(notes)
    (notes / "1.txt").unlink()
    index = upgraded()
    before = list(index), index.sources()
    assert index.index(notes, exclude="2.txt", dry_run=True).set_aside == 2
    assert (list(index), index.sources()) == before


def test_an_uploaded_file_becomes_the_source_that_an_upload_makes(sync, write, upgraded):
    sync(temporary := write("gistdex-abcd_123/uploads/a.txt", "one").parent)
    shutil.rmtree(temporary)
    index = upgraded()
    assert [source.name for source in index.sources()] == ["uploads/a.txt"]
    assert index.index(learn=False).problems == []
    index.index(*as_sources(write("uploads/a.txt", "two").parent), learn=False)
    assert texts(index) == {"uploads/a.txt": "two"}
