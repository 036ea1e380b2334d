"""The fields `modified`, `kind`, `role` and `file`, and a hit's path."""

import json
import os
import shutil
import zipfile
from datetime import datetime
from email.message import EmailMessage
from pathlib import Path

import pytest

from gistdex import Index
from gistdex.formats.roles import role_at

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


@pytest.fixture(params=[None, 2], ids=["plain", "sharded"])
def index(request, tmp_path):
    with Index.create(tmp_path / "a.gdx", shards=request.param) as index:
        yield index


def dated(path, day):
    os.utime(path, (seconds := datetime.fromisoformat(f"{day}T12:00").timestamp(), seconds))
    return path


def ids(index, query="pump", **options):
    return [hit.id for hit in index.search(query, 100, mode="keyword", alter=False, **options)]


def test_files_are_sorted_and_filtered_by_date_and_kind(write, index, tmp_path):
    dated(write("notes/a.md", "pump"), "2024-03-01")
    dated(write("notes/b.txt", "pump"), "2023-01-05")
    mail = EmailMessage()
    mail["Date"] = "Tue, 02 Jan 2018 09:30:00 +0100"
    mail.add_attachment("pump", filename="c.html")
    write("notes/c.eml", bytes(mail))
    with zipfile.ZipFile(tmp_path / "notes/d.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("d.py", (2020, 5, 6, 7, 8, 10)), "pump")
    index.index(tmp_path / "notes", learn=False)
    hits = index.search("pump", sort="modified")
    assert [(hit.id, hit.fields["kind"], hit.fields["modified"][:10]) for hit in hits] == [
        ("notes/c.eml/c.html", "html", "2018-01-02"),
        ("notes/d.zip/d.py", "code", "2020-05-06"),
        ("notes/b.txt", "text", "2023-01-05"),
        ("notes/a.md", "markdown", "2024-03-01"),
    ]
    assert [hit.path for hit in hits] == [
        str(tmp_path / "notes" / name) for name in ("c.eml", "d.zip", "b.txt", "a.md")
    ]
    assert ids(index, where="modified >= '2023-01-01' and kind = 'text'") == ["notes/b.txt"]
    assert not any("role" in hit.fields for hit in hits)
    assert index.info()["types"].items() >= {"modified": "date", "kind": "text"}.items()


def test_a_documents_own_field_wins_and_only_that_is_searched(write, empty, tmp_path):
    write("notes/a.md", "---\nkind: recipe\nModified: 2001-02-03\n---\npump")
    write("notes/b.md", "pump")
    empty.index(tmp_path / "notes", learn=False)
    own = {"kind": "recipe", "Modified": "2001-02-03", "folder": "notes"}
    assert empty.get("notes/a.md").fields == own
    assert ids(empty, where="modified > '2000-01-01'") == ["notes/a.md", "notes/b.md"]
    assert (ids(empty, "recipe"), ids(empty, "markdown")) == (["notes/a.md"], [])


def test_an_export_restores_them_as_they_were(write, empty, tmp_path):
    empty.index(write("a.md", "pump"), learn=False)
    records = [document.to_dict() for document in empty.export()]
    with Index.create(tmp_path / "copy.gdx") as copy:
        copy.index(write("all.jsonl", "\n".join(map(json.dumps, records))), learn=False)
        assert [document.to_dict() for document in copy.export()] == records
        assert (ids(copy, "markdown"), ids(copy, where="kind = 'markdown'")) == ([], ["a.md"])


def test_the_date_is_the_files_own(write, empty):
    empty.index(path := dated(write("a.txt", "pump"), "2020-01-01"), learn=False)
    assert empty.index(dated(path, "2021-01-01"), learn=False).unchanged == 1
    assert empty.get("a.txt").fields["modified"].startswith("2021-01-01")
    assert empty.index(dated(write("a.txt", "fan"), "2022-01-01"), learn=False).replaced == 1
    assert empty.get("a.txt").fields["modified"].startswith("2022-01-01")


def test_a_row_says_which_file_it_is_from_wherever_it_goes(write, index, empty, tmp_path):
    table = write("in/a.csv", "text,Kind\npump,part\nfan,part\n")
    empty.index(table, learn=False)
    index.index(tmp_path / "in", learn=False)
    (hit,) = index.search("pump")
    assert [hit.id] == ids(empty)  # The hash of a row does not cover its file.
    assert (hit.fields["file"], hit.fields["Kind"], hit.path) == ("in/a.csv", "part", str(table))
    index.label({hit.id: "mine"})

    table.rename(tmp_path / "in/b.csv")
    assert index.index(tmp_path / "in", learn=False).unchanged == 2
    assert ids(index, where="file = 'in/b.csv'") == [hit.id]

    write("in/b.csv", "text,Kind\nfan,part\n")
    write("in/c.csv", "text,Kind\npump,part\n")
    index.index(tmp_path / "in", learn=False)
    (moved,) = index.search("pump", where="file = 'in/c.csv'")
    assert (moved.id, moved.labels, moved.path) == (hit.id, ("mine",), str(tmp_path / "in/c.csv"))


def test_only_a_file_has_a_path(write, empty):
    empty.add([{"id": "a", "text": "pump"}])
    empty.add([{"id": "b", "text": "pump"}], source="feed")
    empty.index(path := write(os.fsdecode(b"caf\xe9.txt"), "pump"), learn=False)
    assert [hit.path for hit in empty.search("pump", sort="id")] == [None, None, str(path)]


def test_a_repository_has_roles_and_its_fixtures_are_whole(write, empty, tmp_path):
    rows = json.dumps([{"id": 1, "text": "pump"}, {"id": 2, "text": "pump"}])
    for path in "app/go.mod", "app/a.go", "app/a_test.go", "app/README.md", "notes/tests/a.md":
        write(f"all/{path}", "pump")
    write("all/app/testdata/tweets.json", rows)
    write("all/app/data/tickets.json", rows)
    empty.index(tmp_path / "all", learn=False)
    assert {one.id: one.fields.get("role") for one in empty.export()} == {
        "all/app/go.mod": "source", "all/app/a.go": "source", "all/app/a_test.go": "test",
        "all/app/README.md": "docs", "all/app/testdata/tweets.json": "test",
        "1": "source", "2": "source", "all/notes/tests/a.md": None,
    }  # fmt: skip


def test_a_fixture_in_parquet_is_passed_over_and_is_no_problem(write, empty, tmp_path):
    write("app/go.mod", "pump")
    (fixtures := tmp_path / "app/testdata").mkdir()
    shutil.copy(Path(__file__).parent / "inputs/files/nanoseconds.parquet", fixtures)
    assert not empty.index(tmp_path / "app", learn=False).problems
    assert [one.id for one in empty.export()] == ["app/go.mod"]


def test_notes_that_are_kept_in_git_have_no_roles(write, read, tmp_path):
    write("notes/.git/HEAD", "")
    write("notes/docs/a.md", "pump")
    assert "role" not in read(tmp_path / "notes")[0].derived
    write("notes/go.mod", "")  # Nor have those that are indexed apart from their repository.
    assert "role" not in read(tmp_path / "notes/docs")[0].derived


ROLES = {
    "source": """src/a.py lib/core/Axios.js src/main/java/com/example/App.java src/history.py
        src/click/testing.py src/latest.rs src/Contest.java src/build/a.ts CMakeLists.txt
        src/news.js lib/attest.c src/inspect/a.go requirements.txt""",
    "test": """a_test.go src/a.spec.ts src/__tests__/a.js gson/src/test/java/A.java test_a.py
        conftest.py spec/a_spec.rb App.Tests/A.cs src/ParserTest.kt test/test-tcp.c src/tests.rs
        pkg/testdata/a.json app/src/androidTest/A.kt examples/tests/a.py""",
    "docs": "README.md docs/conf.py doc/a.html LICENSE man/a.1 testing.md",
    "example": "examples/a.py docs/examples/a.js demo/a.c src/a.stories.tsx example.py",
    "changelog": "CHANGELOG.md CHANGES.rst ChangeLog docs/release-notes/1.md NEWS HISTORY.md",
    "generated": """dist/a.js vendor/x/a_test.go a.min.js yarn.lock package-lock.json go.sum
        api/a.pb.go a_pb2.py build/lib/a.py third_party/a.c""",
}


@pytest.mark.parametrize("role", ROLES)
def test_roles_follow_each_languages_conventions(role):
    paths = ROLES[role].split()
    assert {path: role_at(path) for path in paths} == dict.fromkeys(paths, role)


def test_the_command_shows_a_rows_file(write, gistdex, tmp_path):
    folder = write("sheets/a.csv", "id,text\n17,pump").parent
    assert "17 in a.csv" in gistdex("search", folder, "pump").stdout


def test_a_query_can_demand_a_derived_field(write, index, tmp_path):
    write("notes/a.md", "pump")
    write("notes/b.txt", "pump markdown")
    write("notes/c.csv", "id,text\n7,pump\n")
    index.index(tmp_path / "notes", learn=False)
    assert ids(index, "kind:markdown pump", syntax=True) == ["notes/a.md"]
    assert ids(index, "file:c.csv", syntax=True) == ["7"]
    assert sorted(ids(index, "pump -kind:sheet", syntax=True)) == ["notes/a.md", "notes/b.txt"]


@pytest.mark.parametrize("has_gone", [False, True])
def test_a_message_is_deleted_with_its_attachments(write, index, tmp_path, has_gone):
    mail = EmailMessage()
    mail["Subject"] = "pump"
    mail.add_attachment("pump zebrafish", filename="bill.txt")
    path = write("notes/a.eml", bytes(mail))
    write("notes/rows.csv", "id,text\nx,pump\nx/y,pump\n")
    index.index(path.parent, learn=False)
    path.unlink()
    if has_gone:
        index.index(learn=False)
    assert index.delete("notes/a.eml", "x") == (1 if has_gone else 3)
    assert ids(index) == ["x/y"]
    index.backup(tmp_path / "copy.gdx")
    files = [file for file in (tmp_path / "copy.gdx").rglob("*") if file.is_file()]
    assert not any(b"zebrafish" in file.read_bytes() for file in files)
