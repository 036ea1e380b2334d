"""Documents that no file has any more: a drop folder's, and the rows of earlier exports."""

import logging

from tests.ingest.helpers import counts, labelled, sheet, texts


def test_the_rows_of_earlier_exports_come_back_with_their_table(index, sync, notes, write, caplog):
    caplog.set_level(logging.INFO, "gistdex")
    sync(write("notes/t.csv", sheet("a", [1, 2])).parent)
    index.label({"1": "kept"})
    sync((table := write("notes/t.csv", sheet("a", [3]))).parent)
    assert "t.csv stay in search" in caplog.text
    before, away = texts(index), table.rename(notes.parent / "away")
    assert sync().set_aside == 3
    away.rename(notes / "renamed.csv")
    assert counts(sync()) == {"added": 3, "unchanged": 10}
    assert (texts(index), labelled(index)) == (before, {"1": "kept"})


def test_keep_brings_back_what_was_set_aside_without_it(index, sync, notes):
    sync(notes)
    index.label({"notes/1.txt": "kept"})
    before = texts(index)
    (notes / "1.txt").unlink()
    sync()
    assert counts(sync(notes, keep=True)) == {"added": 1, "unchanged": 9}
    assert (texts(index), labelled(index)) == (before, {"notes/1.txt": "kept"})
    assert sync(notes, keep=False).set_aside == 1


def test_a_drop_folder_can_be_emptied_and_pruned(index, sync, notes):
    sync(notes, keep=True)
    archive = notes.rename(notes.with_name("archive"))
    notes.mkdir()
    assert (counts(sync(prune=True, yes=True)), len(index)) == ({}, 10)
    sync(archive)
    assert len(index.sources()) == 2


def test_a_drop_folder_that_has_lost_most_files_can_move(index, sync, notes):
    sync(notes, keep=True)
    for number in range(8):
        (notes / f"{number}.txt").unlink()
    sync()
    assert counts(sync(notes.rename(notes.with_name("drop")))) == {"moved": 10}


def test_a_later_delivery_with_the_same_bytes_is_another_document(index, sync, notes):
    sync(notes, keep=True)
    index.label({"notes/1.txt": "first", "notes/2.txt": "second"})
    (notes / "later.txt").write_text("note number1")
    (notes / "1.txt").unlink()
    (notes / "2.txt").rename(notes / "two.txt")
    sync()
    assert (len(index), labelled(index)) == (
        11,
        {"notes/1.txt": "first", "notes/two.txt": "second"},
    )
