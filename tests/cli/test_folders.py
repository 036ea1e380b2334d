"""A plain folder in place of an index."""

import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from gistdex import GistdexError, Index, cache
from tests import planted


@pytest.fixture
def project(write, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    write("project/src/pump.py", "import os\n\n\ndef prime_pump():\n    return 'otter'\n")
    write("project/notes.md", "# Notes\n\nThe walrus sleeps.\n")
    write("project/.github/ci.yml", "name: narwhal\n")
    return tmp_path / "project"


def found(index, query):
    return sorted(index.matching(query, alter=False))


def git(folder, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def test_it_is_searched_in_one_step_and_nothing_is_written_into_it(gistdex, project):
    before = sorted(project.rglob("*"))
    first = gistdex("search", ".", "otter", cwd=project)
    assert "src/pump.py:4" in first.stdout and "passed over: hidden (1)" in first.stderr
    assert "--language" not in first.stderr
    assert "by meaning" not in gistdex("search", project, "walrus kind:code").stdout
    assert gistdex("get", ".", "./src/pump.py:4", cwd=project).json[0]["id"] == "src/pump.py"
    similar = gistdex("similar", project, project / "notes.md", "--json")
    assert "query" not in similar.stderr
    assert "notes.md" not in [hit["id"] for hit in similar.json]
    assert sorted(project.rglob("*")) == before
    assert cache.location().stat().st_mode & 0o077 == 0

    [entry] = gistdex("cache", "--json").json
    assert entry["folder"] == str(project) and entry["bytes"] > 0
    gistdex("cache", "--remove", ".", cwd=project)
    assert cache.entries() == [] and not os.path.exists(entry["index"])  # noqa: PTH110


def test_each_answer_is_of_the_folder_as_it_is(project, write):
    git(project, "init", "-b", "main")
    git(project, "add", ".")
    git(project, "commit", "-m", "first")
    with Index.of_folder(project) as index:
        git(project, "switch", "-c", "other")
        git(project, "mv", "src/pump.py", "src/valve.py")
        write("project/notes.md", "# Notes\n\nThe badger sleeps.\n")
        git(project, "commit", "-am", "second")
        assert found(index, "otter badger") == ["notes.md", "src/valve.py"]
        git(project, "switch", "main")
        assert found(index, "otter badger") == ["src/pump.py"]
        assert "walrus" in index.get("notes.md").text

        write("project/scratch.txt", "A heron.")
        assert found(index, "heron") == ["scratch.txt"]
        write("project/.git/info/exclude", "scratch.txt\n")
        assert found(index, "heron") == []

        write("project/rows.csv", "id,text\na,A stork waits.\nb,A stork flies.\n")
        assert len(found(index, "stork")) == 2
        for more in "", "b,A stork lands.\n":
            write("project/rows.csv", "id,text\na,A stork waits.\na,A stork flies.\n" + more)
            assert len(found(index, "stork")) == 2 + bool(more)
        write("project/rows.csv", "id,text\na,A stork waits.\n")
        assert found(index, "stork") == ["a"]

        (project / "scratch.md").write_text("An egret.")
        write("project/rows.json", '[{"id": "c", "text": "An egret."}]')
        assert found(index, "egret") == ["c", "scratch.md"]
        (project / "scratch.md").write_bytes(b"A caf\xe9.")
        write("project/rows.json", '[{"id": "c",\n<<<<<<< HEAD\n')
        assert found(index, "egret") == []

        cache.remove(None)
        assert found(index, "walrus") == ["notes.md"]


def test_hidden_files_are_read_with_the_rest_on_request(project, empty):
    empty.index(project, hidden=True, learn=False)
    assert found(empty, "narwhal walrus") == ["project/.github/ci.yml", "project/notes.md"]
    for hidden, expected in (True, [".github/ci.yml"]), (False, []):
        with Index.of_folder(project, hidden=hidden) as index:
            assert found(index, "narwhal") == expected


def test_models_are_compared_on_the_folder_as_it_is_now(project):
    with Index.of_folder(project) as index:
        for record in planted.records(60):
            (project / f"{record['id']}.txt").write_text(record["text"])
        results = index.compare(["lsa"], {"q": "valve"}, {"q": {"d0.txt": 1, "d4.txt": 1}})
    assert all(result.value > 0 for result in results)


@pytest.mark.parametrize("name", ["nowhere", "old.gdx", "broken", "kept/derived", "indexes"])
def test_a_mistyped_index_is_not_taken_for_a_folder(project, tmp_path, write, name):
    write("old.gdx/a.txt", "otter")
    for path in "broken", "kept", "indexes/one":
        Index.create(tmp_path / path).close()
    (tmp_path / "broken/store.sqlite").unlink()
    with pytest.raises(GistdexError, match="check the path"):
        Index.of_folder(tmp_path / name)
    assert cache.entries() == []


def test_processes_share_one_index_and_an_unchanged_folder_costs_no_reading(gistdex, project):
    for record in planted.records()[:60]:
        (project / f"{record['id']}.txt").write_text(record["text"])
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: gistdex("search", project, "valve", "--json"), range(2)))
    assert runs[0].json == runs[1].json and runs[0].json[0]["semantic"] is not None
    [entry] = cache.entries()
    with Index.open(entry.path) as index:
        version = index.version()
        again = gistdex("search", project, "valve", env={"PYTHONPROFILEIMPORTTIME": "1"})
        assert index.version() == version
    assert "gistdex.cache" in again.stderr
    assert not re.search(r"\| +(numpy|filelock|gistdex.formats.reader)\n", again.stderr)


def test_an_index_inside_the_folder_cites_paths_that_open(project, monkeypatch):
    monkeypatch.chdir(project)
    with Index.create(".gistdex") as index:
        index.index(".", learn=False)
        monkeypatch.chdir(project.parent)
        assert index.index(project, learn=False).unchanged == 2
        assert found(index, "otter walrus") == ["notes.md", "src/pump.py"]


def test_it_is_served_as_it_is_now_and_takes_no_uploads(project, write):
    command = [sys.executable, "-m", "gistdex", "serve", project, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("serving 2 documents"))
            assert "read-only" in next(server.stderr)
            with httpx.Client(base_url=re.search(r"http://\S+", line)[0], timeout=60) as client:
                assert client.get("/api/search?q=heron").json()["hits"] == []
                write("project/new.txt", "A heron.")
                assert client.get("/api/search?q=heron").json()["hits"][0]["id"] == "new.txt"
                body, kind = json.dumps([{"text": "x"}]), {"content-type": "application/json"}
                assert client.post("/api/documents", content=body, headers=kind).status_code == 403
        finally:
            server.terminate()


def test_a_narrow_terminal_shows_code_indented_with_its_other_places(gistdex, project, write):
    body = "    if ready:\n        return heron(first, second, third, fourth, fifth)\n"
    for name in "fan.py", "seal.py":
        write(f"project/{name}", f"def one():\n{body}\n\ndef two():\n{body}")
    write("project/pyproject.toml", "")
    lines = gistdex("search", project, "heron", env={"COLUMNS": "44"}).stdout.splitlines()
    assert lines[1:8] == [
        "    one",
        "    def one():",
        "        if ready:",
        "            return heron(first, second,",
        "            third, fourth, fifth)",
        "    also fan.py:6  two",
        "    copies: seal.py",
    ]


def test_what_leaves_with_labels_and_what_delete_does_not_find_are_named(gistdex, project, empty):
    path = project.parent / "empty.gdx"
    empty.index(project, learn=False)
    empty.label({"project/notes.md": "animals"})
    (project / "notes.md").unlink()
    (project / "mail.eml").write_bytes(
        b"Content-Type: application/pdf; name=a.pdf\nContent-Disposition: attachment\n\n%PDF-"
    )
    told = gistdex("index", path, "--no-learn").stderr
    assert "wait for its return: project/notes.md" in told
    assert "cannot be read as a PDF (1)" in told
    told = gistdex("delete", path, "project/src/pump.py:4", "project/mail.eml").stderr
    assert "1 id not in search, such as 'project/src/pump.py:4'" in told
