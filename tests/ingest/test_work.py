"""Labels, updates, clicks and a watch's matches outlast whatever happens to their source."""

import os
import shutil
import time
import zipfile
from contextlib import closing

import pytest

from gistdex.ingest import follow
from tests.ingest.helpers import counts, eventually, following, labelled, sheet, texts, workbook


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


LEASE = (
    "Lease for Kim, flat 12.\nThe tenant waters the ferns, sweeps the porch and feeds the otter.\n"
)


@pytest.mark.parametrize(
    ("texts", "follows"),
    [
        ([LEASE + "Signed in May 2024."], True),
        ([LEASE.replace("sweeps", "mops")], True),
        ([LEASE.replace("Kim, flat 12", "Ali, flat 14")], False),
        (["Lease for Kim, flat 12.\nThe landlord mends the roof and paints the windows."], False),
        ([LEASE + "One copy.", LEASE + "Another copy."], False),
    ],
    ids=["added to", "reworded", "the same template", "rewritten", "two edits"],
)
def test_they_follow_a_file_that_is_renamed_and_edited(index, sync, write, notes, texts, follows):
    sync(write("notes/draft.txt", LEASE).parent)
    index.label({"notes/draft.txt": "kept"})
    (notes / "draft.txt").unlink()
    for number, text in enumerate(texts):
        write(f"notes/final{number}.txt", text)
    assert sync().moved == follows
    assert labelled(index) == ({"notes/final0.txt": "kept"} if follows else {})


def test_they_do_not_pass_to_a_text_that_shares_only_its_boilerplate(index, sync, write, notes):
    boilerplate = " ".join(a + b for a in "bcdfghjklm" for b in ("aa", "ee", "ii", "oo", "uu"))
    write("notes/older.txt", f"{boilerplate} roof leaks badly")
    sync(write("notes/old.txt", f"{boilerplate} pump stalls nightly").parent)
    index.label({"notes/old.txt": "kept"})
    (notes / "old.txt").rename(notes / "new.txt").write_text(f"{boilerplate} valve sticks daily")
    sync()
    assert labelled(index) == {}


def test_a_touched_file_gets_its_new_date_and_keeps_them(index, sync, worked):
    os.utime(worked / "1.txt", (seconds := 1_560_600_000, seconds))
    assert counts(sync(dry_run=True)) == {"unchanged": 10}
    assert index.matching(where="modified < 2020-01-01") == []
    assert counts(sync()) == {"unchanged": 10}
    assert index.matching(where="modified < 2020-01-01") == ["notes/1.txt"]
    assert work(index) == {"notes/1.txt": DONE}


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


@pytest.mark.parametrize("shared", [1, 5])
@pytest.mark.parametrize("name", ["acme", "globex"])
def test_they_do_not_pass_to_a_project_with_the_same_boilerplate(index, sync, write, shared, name):
    def project(path, client):
        for number in range(shared):
            write(f"{path}/licence{number}.txt", f"licence {number}")
        return write(f"{path}/contract.txt", f"with {client}").parent

    sync(acme := project("usb/acme", "acme"))
    index.label({"acme/contract.txt": "signed"})
    unplugged = acme.parent.rename(acme.parent.with_name("unplugged"))
    sync(project(f"other/{name}", "globex"), prefix="new")
    assert "with globex" in texts(index).values()
    assert not any(document.labels for document in index if document.text == "with globex")
    unplugged.rename(acme.parent)
    sync(acme)
    assert labelled(index) == {"acme/contract.txt": "signed"}


def test_a_backup_does_not_take_the_place_of_an_unplugged_source(index, sync, write, tmp_path):
    sync(papers := write("usb/papers/a.txt", "an otter").parent)
    backup = shutil.copytree(papers, tmp_path / "backup")
    papers.parent.rename(tmp_path / "unplugged")
    assert counts(sync(backup)) == {"added": 1}
    assert sorted(texts(index)) == ["backup/a.txt", "papers/a.txt"]


def test_they_follow_an_edited_file_of_a_renamed_source(index, sync, worked):
    (worked / "1.txt").write_text("rewritten")
    sync(worked.rename(worked.with_name("journal")))
    assert work(index) == {"journal/1.txt": DONE}


def test_a_common_file_does_not_show_that_a_folder_was_renamed(index, sync, notes, write):
    for name in "left-pad", "tokio":
        shutil.rmtree(notes / "left-pad", ignore_errors=True)
        os.utime(write(f"notes/{name}/LICENSE", "MIT"), (len(name), len(name)))
        write(f"notes/{name}/README.md", f"About {name}")
        sync(notes)
        assert labelled(index) == {}
        index.label({f"notes/{name}/README.md": name})


@pytest.mark.parametrize(
    ("may", "expected"),
    [
        ({1: "green apple", 2: "pear"}, ["green apple"]),
        ({2: "pear"}, ["apple"]),
        ({1: "fig"}, ["apple"]),
    ],
    ids=["edited", "left out", "in doubt"],
)
def test_a_new_sheet_does_not_take_them(index, sync, tmp_path, may, expected):
    sync(workbook(tmp_path / "b.xlsx", May={1: "apple", 2: "pear"}))
    index.label({"1": "fruit"})
    sync(workbook(tmp_path / "b.xlsx", June={1: "dog", 2: "cat"}, May=may))
    assert [document.text for document in index if document.labels] == expected


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [(".txt", "notes/current.txt", "notes/march.txt"), (".csv", "1", "notes/march.csv#id=1")],
)
def test_they_follow_a_file_that_is_rotated(index, sync, notes, write, suffix, old, new):
    current = write(f"notes/current{suffix}", sheet("march", [1, 2]))
    sync(notes)
    index.label({old: "march"})
    current.rename(current.with_stem("march"))
    current.write_text(sheet("april", [1, 2]))
    sync()
    assert labelled(index) == {new: "march"}


@pytest.mark.parametrize("row", ["1,Week 1,of {}", "1,Of {},See attached"])
def test_they_do_not_pass_to_a_row_that_has_only_the_title_or_the_text(index, sync, write, row):
    sync((old := write("t/2023.csv", "id,title,text\n" + row.format(2023))).parent)
    index.label({"1": "flood"})
    old.unlink()
    write("t/2024.csv", "id,title,text\n" + row.format(2024))
    sync()
    assert (len(index), labelled(index)) == (1, {})


@pytest.mark.parametrize("target", ["notes", "other"])
def test_they_follow_a_move_that_is_seen_in_two_steps(index, sync, worked, write, target):
    sync(write("other/a.txt", "a").parent)
    sync(write(f"{target}/copy.txt", "note number1").parent)
    (worked / "1.txt").unlink()
    sync(worked)
    assert work(index) == {f"{target}/copy.txt": DONE}
    (worked / "1.txt").write_text("note number1")
    sync()
    assert work(index) == {f"{target}/copy.txt": DONE, "notes/1.txt": DONE}


def test_they_do_not_pass_to_an_older_twin_or_to_one_of_two_copies(index, sync, notes, write):
    write("notes/twin.txt", "note number1")
    sync(notes)
    index.label({"notes/1.txt": "one", "notes/2.txt": "two"})
    for name in "ab":
        write(f"notes/{name}.txt", "note number2")
    sync()
    for name in "12":
        (notes / f"{name}.txt").unlink()
    sync()
    assert labelled(index) == {}


def test_they_follow_a_message_and_a_member_that_move(index, sync, write):
    def mail(sender):
        return f"From a Mon Jan  1 00:00:00 2024\nFrom: {sender}@x.org\nSubject: Re\n\nThanks\n\n"

    def pack(name):
        with zipfile.ZipFile(folder / "a.zip", "w") as archive:
            archive.writestr(name, "an otter")

    folder = write("m/in.mbox", mail("ann") + mail("bob") + mail("cy")).parent
    pack("v1/a.txt")
    sync(folder)
    index.label({d.id: d.fields.get("from", "member") for d in index})
    write("m/in.mbox", mail("cy") + mail("dee"))
    write("m/old.mbox", mail("ann"))
    pack("v2/a.txt")
    sync()
    assert sorted((id.partition("#")[0], label) for id, label in labelled(index).items()) == [
        ("m/a.zip/v2/a.txt", "member"),
        ("m/in.mbox", "cy@x.org"),
        ("m/old.mbox", "ann@x.org"),
    ]


@pytest.mark.parametrize("first", ["", "a"])
def test_they_follow_a_row_to_its_id_in_another_column(index, sync, write, first):
    sync(path := write("t.csv", "a,b,text\n1,2,otter\n2,1,heron\n"), id=first)
    index.label({document.id: document.text for document in index})
    sync(path, id="b")
    assert labelled(index) == texts(index) == {"2": "otter", "1": "heron"}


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
