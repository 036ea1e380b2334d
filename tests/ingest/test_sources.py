"""Choosing a folder's files, and listing, changing, removing and following sources."""

import threading
from contextlib import closing

import pytest

from gistdex import Index
from gistdex.errors import InputError, NotFoundError, StorageError, UsageError


@pytest.fixture
def project(write, tmp_path):
    files = {
        ".gitignore": "build/\n*.log\n!keep.log\n", "README.md": "# Pumps", "keep.log": "kept",
        "run.log": "noise", "build/out.txt": "built", "src/pump.py": "def prime(): pass",
        "src/.gitignore": "local.py", "src/local.py": "secret = 1", "logo.png": b"\x89PNG\0\0",
        "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    }  # fmt: skip
    for name, content in files.items():
        write(f"project/{name}", content)
    return tmp_path / "project"


def ids(index):
    return sorted(document.id.removeprefix("project/") for document in index)


def test_what_git_ignores_is_left_out_with_its_reason(index, project):
    changes = index.index(project, learn=False)
    assert ids(index) == ["README.md", "keep.log", "src/pump.py", "tsconfig.json"]
    reasons = {name.rpartition("/")[2]: reason for name, reason in changes.passed_over}
    assert "gitignore" in reasons["run.log"] and "--ocr" in reasons["logo.png"]
    assert not changes.problems


def test_the_choice_of_files_is_remembered_for_the_source(index, project):
    index.index(project, include="*.py", exclude="pump.*", ignore=False, learn=False)
    assert ids(index) == ["src/local.py"]
    assert index.index(project, prune=True, learn=False).unchanged == len(index) == 1


def test_an_update_changes_some_fields_or_nothing(index):
    index.add([{"id": "a", "text": "A valve", "price": 5, "owner": "kim"}])
    assert index.update([{"id": "a", "price": 7, "owner": None}]).replaced == 1
    assert (index.get("a").text, index.get("a").fields) == ("A valve", {"price": 7})
    with pytest.raises((InputError, NotFoundError), match="b"):
        index.update([{"id": "a", "price": 9}, {"id": "b", "price": 1}])
    assert (index.matching(where="price = 7"), index.matching("kim")) == (["a"], [])


def test_an_empty_first_value_fixes_no_type(empty):
    for number, price in enumerate(["", 5, 20]):
        empty.add([{"id": number, "text": "A valve", "price": price}])
    assert empty.matching(where="price > 10") == ["2"]


def test_a_bad_row_in_a_folder_does_not_hide_that_reading_stopped(empty, write):
    rows = write("in/rows.csv", 'id,text\n1,otter\n2,"heron" x,y,z\n3,trout\n')
    changes = empty.index(rows.parent, learn=False)
    assert "rows.csv" in changes.problems[0]
    assert empty.matching("trout") or "not read" in changes.problems[0]


def test_saved_renamed_and_deleted_files_are_followed(empty, project):
    stop = threading.Event()
    (patience := threading.Timer(60, stop.set)).start()
    with closing(empty.follow(project, stop=stop, learn=False)) as runs:

        def wait_for(query, expected):
            while empty.matching(query) != expected:
                next(runs)

        assert next(runs).added == 4
        (project / "other.log").write_text("An otter")
        (project / "src" / "new.md").write_text("An otter")
        wait_for("otter", ["project/src/new.md"])
        (project / "src").rename(project / "lib")
        wait_for("otter", ["project/lib/new.md"])
        (project / "lib" / "new.md").unlink()
        wait_for("otter", [])
    patience.cancel()
    assert ids(empty) == ["README.md", "keep.log", "lib/pump.py", "tsconfig.json"]


def test_the_commands(gistdex, project, tmp_path):
    path = tmp_path / "i"
    assert "run.log" in gistdex("index", path, project, "--no-learn", "--verbose").stderr
    assert "project/src/pump.py:1" in gistdex("search", path, "prime").stdout
    gistdex("update", path, "-", input='{"id": "project/keep.log", "kind": "log"}')
    assert gistdex("delete", path, "--where", "kind = 'log'").stdout == "1 deleted\n"
    assert gistdex("sources", path, "--json").json[0]["documents"] == 3


@pytest.mark.parametrize("options", [{}, {"source": "own"}])
def test_an_index_is_not_a_source_of_itself(index, sync, notes, tmp_path, options):
    with pytest.raises(UsageError, match="is the index itself"):
        sync(notes / ".." / "index.gdx", **options)
    assert index.sources() == []


def test_an_index_among_other_sources_is_passed_over(index, sync, notes):
    changes = sync(notes, notes / ".." / "index.gdx")
    assert changes.added == len(list(notes.iterdir()))
    assert [reason for _, reason in changes.passed_over] == ["an index"]
    assert len(index.sources()) == 1


def test_a_sync_says_so_when_the_folder_around_the_index_has_moved(notes, tmp_path):
    with Index.create(tmp_path / "before" / "i.gdx") as index:
        (tmp_path / "before").rename(tmp_path / "after")
        with pytest.raises(StorageError, match="was moved"):
            index.index(notes)
