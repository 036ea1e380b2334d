"""A source never takes over or removes another's documents."""

import json
import shutil

import pytest

from gistdex import Index
from gistdex.errors import InputError, NotFoundError, UsageError
from tests.ingest.helpers import counts, eventually, following, labelled, sheet, texts


@pytest.fixture
def years(write, index, sync):
    """The first is indexed, and has a label and an update."""
    old, new = (
        write("2023.csv", sheet("old", [1, 2, 3])),
        write("2024.csv", sheet("new", [0, 1, 2])),
    )
    sync(old)
    index.label({"1": "urgent"})
    index.update([{"id": "2", "owner": "kim"}])
    return old, new


def test_a_clash_is_refused_before_anything_is_written(index, sync, years):
    before = list(index), index.sources(), index.version()
    with pytest.raises(InputError, match=r"2024\.csv.*2023\.csv.*--prefix.*--replace"):
        sync(years[1])
    with pytest.raises(InputError, match="--replace"):
        index.add([{"id": 1, "text": "x"}], source="feed")
    with pytest.raises(InputError, match="--replace"):
        next(index.follow(years[1]))
    assert (list(index), index.sources(), index.version()) == before


def test_two_folders_of_one_name_clash_and_a_prefix_keeps_both(index, sync, write):
    api, web = (write(f"{n}/docs/index.md", f"About the {n}").parent for n in ("api", "web"))
    with pytest.raises(InputError, match="--prefix"):
        sync(api, web)
    assert len(index) == 0
    sync(api)
    sync(web, prefix="web")
    assert texts(index) == {"docs/index.md": "About the api", "web/docs/index.md": "About the web"}
    assert [(s.name, s.prefix, s.documents) for s in index.sources()] == [
        (str(api), None, 1),
        (str(web), "web", 1),
    ]
    assert index.delete(source=web) == 1
    with pytest.raises(NotFoundError, match="there is no source"):
        index.delete(source=web)


def test_a_new_prefix_takes_the_work_and_the_missing_rows_along(index, sync, years):
    years[0].write_text(sheet("old", [1, 3]))
    assert counts(sync(years[0], prefix="2023")) == {"moved": 3}
    sync(years[1])
    assert (labelled(index), index.get("2023/2").fields) == ({"2023/1": "urgent"}, {"owner": "kim"})
    with pytest.raises(InputError, match="nothing was changed"):
        sync(years[0], prefix="")
    assert len(index) == 6


def test_replace_takes_the_ids_but_not_the_work_which_comes_back(index, sync, years):
    old, new = years
    assert sync(new, replace=True).overwritten == {str(old): 2}
    assert texts(index) == {"0": "new row0", "1": "new row1", "2": "new row2", "3": "old row3"}
    assert (labelled(index), index.get("2").fields) == ({}, {})
    assert counts(sync()).keys() == {"unchanged"}
    with pytest.raises(InputError, match="--replace"):
        sync(old)
    index.delete(source=new)
    sync()
    assert (labelled(index), index.get("2").fields) == ({"1": "urgent"}, {"owner": "kim"})


def test_a_later_export_that_replaces_gets_the_work_on_the_rows_that_it_repeats(
    index, sync, years, write, caplog
):
    old = years[0]
    later = write("later.csv", sheet("old", [1, 2, 4]))
    old.rename(away := old.with_suffix(".away"))
    with caplog.at_level("INFO"):
        sync(later, replace=True)
    assert "wait for its return" not in caplog.text
    assert (labelled(index), index.get("2").fields) == ({"1": "urgent"}, {"owner": "kim"})
    index.delete(source=later)
    away.rename(old)
    sync()
    assert (labelled(index), index.get("2").fields) == ({"1": "urgent"}, {"owner": "kim"})


def test_under_replace_the_last_source_named_wins_every_time(index, sync, years):
    for _ in range(2):
        changes = sync(*years, replace=True)
        assert texts(index)["1"] == "new row1" and len(index) == 4
    assert counts(changes).keys() == {"unchanged"}


def test_clicks_do_not_pass_to_another_source(tmp_path, write, empty):
    old, new = write("a.csv", sheet("pump", [1, 2])), write("b.csv", sheet("pump", [2]))
    empty.index(old, learn=False)
    empty.record_click("pump", "2", 1)

    def first():
        return empty.search("pump", mode="keyword", boost={"clicks": 5})[0].id

    assert first() == "2"
    empty.index(new, replace=True, learn=False)
    assert first() == "1"
    empty.index(old, replace=True, learn=False)
    assert first() == "2"


@pytest.mark.parametrize("rows", [[1, 2, 3], [1]], ids=["copy", "excerpt"])
def test_removing_a_copy_leaves_the_original_whole(index, sync, years, write, rows):
    before, copy = list(index), write("copy.csv", sheet("old", [*rows, 9]))
    with pytest.raises(InputError, match="--prefix"):
        sync(copy)
    assert sync(copy, skip_bad=True).skipped == len(rows)
    assert index.delete(source=copy) == 1
    assert list(index) == before


def test_a_source_inside_another_is_its_own(index, sync, write, tmp_path):
    for name, text in {
        ".gitignore": "site/",
        "a.md": "a",
        "site/b.md": "b",
        ".notes/c.md": "c",
    }.items():
        write(f"proj/{name}", text)
    sync(*(tmp_path / "proj" / part for part in ("", "site", ".notes")))
    assert counts(sync(tmp_path / "proj", prune=True, yes=True)) == {"unchanged": 1}
    assert len(index) == 3


def test_one_file_of_an_indexed_folder_can_be_named(index, sync, notes, write, monkeypatch):
    monkeypatch.chdir(notes.parent)
    sync("notes/1.txt", write("notes/t.csv", sheet("a", [1, 2])))
    index.label({"notes/1.txt": "kept", "1": "row"})
    assert counts(sync("notes")) == {"added": 9, "unchanged": 3}
    write("notes/1.txt", "edited")
    write("notes/2.txt", "not yet")
    assert counts(sync("notes/1.txt", "notes/t.csv")) == {"replaced": 1, "unchanged": 2}
    assert labelled(index) == {"notes/1.txt": "kept", "1": "row"}
    assert [source.documents for source in index.sources()] == [12]


def test_add_still_replaces_by_id_until_the_source_changes_that_document(index, sync, years):
    assert index.add([{"id": "1", "text": "by hand"}, {"id": "2", "text": "too"}]).replaced == 2
    years[0].write_text(sheet("old", [1, 3]) + "2,newer\n")
    sync()
    assert texts(index) == {"1": "by hand", "2": "newer", "3": "old row3"}
    assert (labelled(index), index.get("2").fields) == ({"1": "urgent"}, {})
    assert [source.documents for source in index.sources()] == [3]


def test_a_source_does_not_replace_what_was_added_by_hand(index, sync, write):
    index.add([{"id": "1", "text": "by hand"}])
    with pytest.raises(InputError, match="added with no source"):
        sync(write("a.csv", sheet("a", [1])))
    index.label({"1": "kept"})
    same = write("b.csv", "id,text\n1,by hand\n")
    assert counts(sync(same)) == {"unchanged": 1}
    assert index.delete(source=same) == 0
    sync(same, replace=True)
    assert (labelled(index), index.delete(source=same)) == ({"1": "kept"}, 1)


def test_a_clash_while_following_is_reported_and_takes_nothing(index, years, notes):
    with following(index, notes) as reports:
        shutil.copy(years[1], notes)
        eventually(lambda: any("--prefix" in p for one in reports for p in one.problems), True)
    assert (texts(index)["1"], labelled(index)) == ("old row1", {"1": "urgent"})


def test_tables_that_reuse_ids_are_all_kept_whatever_their_order(index, sync, write, tmp_path):
    tables = {"a.csv": sheet("a", [1, 2, 3]), "b.csv": sheet("b", [2, 3, 4]) + "1,a row1\n"}
    expected = {
        "1": "a row1", "4": "b row4", "t/a.csv#id=2": "a row2", "t/b.csv#id=2": "b row2",
        "t/a.csv#id=3": "a row3", "t/b.csv#id=3": "b row3",
    }  # fmt: skip
    sync(write("t/b.csv", tables["b.csv"]).parent)
    index.label({"2": "of b"})
    sync(write("t/a.csv", tables["a.csv"]).parent)
    assert (texts(index), labelled(index)) == (expected, {"t/b.csv#id=2": "of b"})
    with Index.create() as fresh:
        fresh.index(tmp_path / "t", learn=False)
        assert texts(fresh) == expected
    (tmp_path / "t/b.csv").unlink()
    sync()
    assert (texts(index), labelled(index)) == ({f"{n}": f"a row{n}" for n in (1, 2, 3)}, {})


def test_every_sheet_of_a_workbook_is_kept(index, sync, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["part", "price"])
    book.active.append(["flange", 7])
    for title in "May", "June":
        for cells in ["id", "text"], [1, f"otter {title}"], [2, f"heron {title}"]:
            (book[title] if title in book else book.create_sheet(title)).append(cells)
    book.save(path := tmp_path / "book.xlsx")
    assert sync(path).added == 5
    assert texts(index)["book.xlsx/June#id=2"] == "heron June"
    assert index.matching("flange") == ["book.xlsx/Sheet"]
    index.label({"book.xlsx/May#id=1": "kept"})
    book["May"]["B2"] = "edited"
    book.save(path)
    assert counts(sync()) == {"replaced": 1, "unchanged": 4}
    assert labelled(index) == {"book.xlsx/May#id=1": "kept"}


@pytest.mark.parametrize(("word", "label"), [("jan", {"1": "kept"}), ("other", {})])
def test_work_passes_to_a_new_table_only_if_it_has_the_same_rows(index, sync, write, word, label):
    sync((old := write("t/jan.csv", sheet("jan", range(5)))).parent)
    index.label({"1": "kept"})
    old.unlink()
    write("t/feb.csv", sheet(word, [0, 2, 3, 4, 5]) + "1,edited\n")
    sync()
    assert (len(index), labelled(index)) == (6, label)


def test_a_drop_folders_tables_do_not_overwrite_each_other(index, sync, write):
    for day in "mon", "tue":
        sync((path := write(f"drop/{day}.csv", sheet(day, [1, 2]))).parent, keep=True)
        path.unlink()
    assert sorted(texts(index).values()) == ["mon row1", "mon row2", "tue row1", "tue row2"]


def test_deleting_an_id_leaves_the_work_of_the_source_that_gave_it_up(index, sync, years):
    sync(years[1], replace=True)
    index.delete("0", "1", "2")
    sync()
    assert (texts(index)["1"], labelled(index)) == ("old row1", {"1": "urgent"})


def test_a_row_that_moves_between_sources_holds_up_nothing(index, sync, years, write):
    sync(closed := write("closed.csv", sheet("old", [7])))
    years[0].write_text(sheet("old", [1, 2]))
    closed.write_text(sheet("old", [3, 7, 8]))
    (problem,) = sync().problems
    assert "the id '3'" in problem and "8" in index
    assert sync(closed, years[0], prune=True, yes=True).problems == []
    assert [source.documents for source in index.sources()] == [2, 3]


def test_a_new_prefix_is_taken_when_a_kept_row_is_in_two_more_tables(index, sync, write):
    sync(folder := write("d/a.csv", sheet("a", [1, 2])).parent, keep=True)
    (folder / "a.csv").unlink()
    sync(write("d/b.csv", sheet("a", [2])).parent)
    sync(write("d/c.csv", sheet("a", [2])).parent, prefix="p")
    assert texts(index) == {"p/1": "a row1", "p/2": "a row2"}


def test_records_cannot_change_their_prefix(index):
    index.add([{"id": "1", "text": "a"}], source="feed")
    with pytest.raises(UsageError, match="would double"):
        index.add([{"id": "1", "text": "a"}], source="feed", prefix="p")
    assert len(index) == 1


def test_options_for_one_file_of_a_folder_are_refused(sync, write, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    sync(write("d/t.csv", "id,notes,text\n1,a,b\n").parent)
    with pytest.raises(UsageError, match=r"t\.csv is read as part of"):
        sync("d/t.csv", text="notes")


@pytest.mark.parametrize("order", [1, -1])
def test_a_source_inside_another_is_told_of_once(sync, write, caplog, order):
    inner = write("p/docs/a.txt", "a").parent
    for folder in [inner, inner.parent][::order] * 2:
        sync(folder)
    assert caplog.text.count("indexed twice") == 1


@pytest.mark.parametrize("is_there", [True, False])
def test_a_source_that_is_deleted_while_following_stays_deleted(index, notes, write, is_there):
    other = write("other/a.txt", "an otter").parent
    with following(index, notes, other):
        if not is_there:
            shutil.rmtree(other)
        index.delete(source=other)
        write("notes/new.txt", "a heron")
        eventually(lambda: "notes/new.txt" in index, True)
    assert [source.name for source in index.sources()] == [str(notes)]


def test_options_without_a_source_are_refused(sync, years):
    for options in {"prefix": "x"}, {"text": "other"}, {"replace": True}:
        with pytest.raises(UsageError, match="name the one"):
            sync(**options)


def test_the_command(gistdex, write, tmp_path):
    path, old, new = tmp_path / "i", write("a.csv", sheet("a", [1])), write("b.csv", "k,n\n1,b\n")
    assert "not an index yet" in gistdex("index", path, status=2).stderr and not path.exists()
    gistdex("index", path, old, "--no-learn")
    columns = "--id", "k", "--text", "n", "--no-learn"
    assert "--replace" in gistdex("index", path, new, *columns, status=1).stderr
    gistdex("index", path, new, *columns, "--prefix", "b")
    assert "--prefix b --id k --text n" in gistdex("sources", path).stdout
    old.write_text(sheet("changed", [1]))
    new.write_text("k,n\n1,b\n2,c\n")
    assert gistdex("index", path, "--no-learn").stdout == "1 added, 1 replaced, 1 unchanged\n"
    gistdex("index", path, "-", "--no-learn", input=json.dumps({"id": 1, "text": "piped"}))
    assert gistdex("get", path, "1").json[0]["text"] == "piped"
