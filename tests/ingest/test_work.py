"""Labels, updates, clicks and a watch's matches outlast whatever happens to their source."""

import os
import shutil
import time
import zipfile
from contextlib import closing

import pytest

from gistdex.ingest import follow
from tests.ingest.helpers import counts, eventually, following, labelled, sheet, texts


@pytest.fixture
def worked(index, sync, notes):
    sync(notes)
    index.label({"notes/1.txt": "urgent"})
    index.update([{"id": "notes/1.txt", "owner": "kim"}])
    return notes


def work(index):
    return {d.id: (d.labels, d.fields["owner"]) for d in index if d.labels or "owner" in d.fields}


DONE = ("urgent",), "kim"


@pytest.mark.parametrize("options", [{}, {"prune": True}], ids=["plainly", "pruning"])
def test_they_follow_a_renamed_file(index, sync, worked, options):
    (worked / "sub").mkdir()
    (worked / "1.txt").rename(worked / "sub/one.md")
    assert counts(sync(worked, **options)) == {"moved": 1, "unchanged": 9}
    assert work(index) == {"notes/sub/one.md": DONE}
    assert index.get("notes/sub/one.md").fields["folder"] == "notes/sub"


def test_they_follow_a_renamed_folder_even_if_the_file_was_edited(index, sync, worked):
    (worked / "a").mkdir()
    for name in "1.txt", "2.txt":
        (worked / name).rename(worked / "a" / name)
    sync()
    (worked / "a").rename(worked / "b")
    (worked / "b/1.txt").write_text("rewritten")
    sync()
    assert (work(index), len(index)) == ({"notes/b/1.txt": DONE}, 10)


@pytest.mark.parametrize("target", ["journal", "elsewhere/notes"])
def test_they_follow_a_source_that_has_moved_with_its_options(index, sync, worked, target):
    sync(worked, exclude="9.txt")
    moved = shutil.copytree(worked, worked.parent / target)
    shutil.rmtree(worked)
    (moved / "0.txt").unlink()
    sync(moved)
    assert (work(index), len(index)) == ({f"{moved.name}/1.txt": DONE}, 8)
    assert [(source.name, source.exclude) for source in index.sources()] == [
        (str(moved), ("9.txt",))
    ]
    assert counts(sync()) == {"unchanged": 8}


def test_they_follow_a_renamed_table_and_a_link_to_the_latest(index, sync, write, tmp_path):
    sync(path := write("a.csv", sheet("a", range(5))))
    index.label({"1": "kept"})
    (link := tmp_path / "latest.csv").symlink_to(path.rename(tmp_path / "b.csv"))
    assert counts(sync(link)) == {"unchanged": 5}
    link.unlink()
    link.symlink_to(write("c.csv", sheet("c", range(5))))
    assert counts(sync()) == {"replaced": 5}
    assert (labelled(index), len(index.sources())) == ({"1": "kept"}, 1)


def test_they_follow_the_members_of_an_archive(index, sync, notes):
    with zipfile.ZipFile(notes / "a.zip", "w") as archive:
        archive.writestr("inner.txt", "an otter")
    sync(notes)
    index.label({"notes/a.zip/inner.txt": "kept"})
    (notes / "a.zip").rename(notes / "b.zip")
    sync()
    assert labelled(index) == {"notes/b.zip/inner.txt": "kept"}


def test_they_follow_a_chain_of_renames(index, sync, worked):
    for number in range(9, -1, -1):
        (worked / f"{number}.txt").rename(worked / f"{number + 1}.txt")
    (worked / "0.txt").write_text("a new first")
    sync()
    assert work(index) == {"notes/2.txt": DONE}


def test_they_stay_when_an_editor_saves_by_renaming(index, sync, worked):
    (worked / "1.txt").rename(worked / "1.bak.txt")
    (worked / "1.txt").write_text("edited")
    (worked / "draft.txt").write_text("edited again")
    sync()
    (worked / "draft.txt").replace(worked / "1.txt")
    sync()
    assert (work(index), index.get("notes/1.txt").text) == ({"notes/1.txt": DONE}, "edited again")


def test_a_file_that_is_overwritten_by_a_rename_keeps_its_work_for_its_return(index, sync, worked):
    index.label({"notes/2.txt": "other"})
    (worked / "2.txt").replace(worked / "1.txt")
    sync()
    assert labelled(index) == {"notes/1.txt": "other"}
    (worked / "restored.txt").write_text("note number1")
    sync()
    assert labelled(index) == {"notes/1.txt": "other", "notes/restored.txt": "urgent"}


def test_they_outlast_prune_but_not_delete(index, sync, worked):
    for erase, expected in (
        (lambda: sync(prune=True), {"notes/1.txt": DONE}),
        (lambda: index.delete("notes/1.txt"), {}),
    ):
        (worked / "1.txt").unlink()
        assert counts(sync()) == {"set_aside": 1, "unchanged": 9}
        erase()
        (worked / "1.txt").write_text("note number1")
        sync()
        assert work(index) == expected


def test_they_never_pass_to_another_source_that_takes_a_free_id(index, sync, worked, write):
    (worked / "1.txt").unlink()
    sync()
    sync(write("other/notes/1.txt", "note number1").parent)
    assert work(index) == {}


def test_a_watchs_match_follows_a_rename_and_is_not_made_twice(index, sync, notes):
    sync(notes)
    index.add_watch("otters", "otter", threshold=0.01)
    (notes / "new.txt").write_text("an otter")
    sync()
    (before,) = index.watch_matches()
    away = (notes / "new.txt").rename(notes.parent / "away")
    sync()
    assert index.watch_matches() == []
    away.rename(notes / "renamed.txt")
    sync()
    (after,) = index.watch_matches()
    assert (after.id, after.score) == ("notes/renamed.txt", before.score)


def test_an_update_lies_over_the_source_until_they_agree(index, sync, write, caplog):
    def export(price, text="a pump"):
        sync(write("a.csv", f"id,title,text,price,colour\n1,Pump,{text},{price},red\n"))
        document = index.get("1")
        return document.title, document.text, document.fields

    export(5)
    index.update([{"id": "1", "price": 7, "colour": None, "title": "Otter"}])
    assert export(5) == ("Otter", "a pump", {"price": 7})
    assert export(9, "a fan") == ("Otter", "a fan", {"price": 7})
    assert "hides the source's new price" in caplog.text
    index.compact()
    assert (index.matching("otter", where="price = 7"), index.check()) == (["1"], [])
    index.update([{"id": "1", "price": 9, "colour": "red", "title": "Pump"}])
    assert export(11, "a fan") == ("Pump", "a fan", {"price": 11, "colour": "red"})


def test_an_update_of_one_text_column_leaves_the_others_to_the_source(index, sync, write):
    sync(path := write("a.csv", "id,q,a\n1,why,because\n"), text=["q", "a"])
    index.update([{"id": "1", "a": "corrected"}])
    path.write_text("id,q,a\n1,how,because\n")
    sync()
    assert texts(index) == {"1": "how\n\ncorrected"}


def test_a_correction_by_add_follows_a_rename(index, sync, worked):
    index.add([{"id": "notes/1.txt", "text": "by hand"}])
    (worked / "1.txt").rename(worked / "one.txt")
    sync()
    assert (index.get("notes/one.txt").text, labelled(index)) == (
        "by hand",
        {"notes/one.txt": "urgent"},
    )


@pytest.mark.parametrize("options", [{}, {"prune": True}], ids=["plainly", "pruning"])
def test_they_outlast_gaps_while_following(empty, notes, write, options):
    rows = "".join(f'{{"id": {n}, "text": "row"}}\n' for n in range(200))
    export = write("export.jsonl", rows)
    with following(empty, notes, export, **options) as reports:
        empty.label(expected := {document.id: "kept" for document in empty})
        away = (notes / "1.txt").rename(notes.parent / "away")
        eventually(lambda: "notes/1.txt" in empty, False)
        away.rename(notes / "1.txt")
        with export.open("w", buffering=1) as file:
            for start in range(0, len(rows), 1000):
                time.sleep(0.15)
                file.write(rows[start : start + 1000])
        away = notes.rename(notes.parent / "away")
        notes.mkdir()
        eventually(
            lambda: any("notes is empty" in p for one in reports for p in one.problems), True
        )
        away.replace(notes)
        (notes / "last.txt").write_text("seen by the new watch")
        eventually(lambda: (labelled(empty), len(empty)), (expected, 211))


def test_following_survives_a_flood_and_any_name(empty, notes):
    with closing(empty.follow(notes, learn=False)) as runs:
        next(runs)  # Until the next is asked for, events pile up.
        for number in range(7_000):
            (notes / f"n{number}.txt").write_text(f"word{number}")
        (notes / os.fsdecode(b"caf\xe9.txt")).write_text("an otter")
        assert next(runs).added == 7_001
        (notes / os.fsdecode(b"caf\xe9.txt")).rename(notes / os.fsdecode(b"th\xe9.txt"))
        assert next(runs).moved == 1
        (notes / "later.txt").write_text("a heron")
        assert next(runs).added == 1


def test_following_rescans_where_there_are_no_events(empty, notes, monkeypatch):
    monkeypatch.setattr(follow, "RESCAN_SECONDS", 0.3)
    (outside := notes.parent / "outside.txt").write_text("before")
    os.link(outside, notes / "linked.txt")  # A write through another name gives no event here.
    with following(empty, notes):
        time.sleep(0.5)
        outside.write_text("after")
        eventually(lambda: empty.get("notes/linked.txt").text, "after")
