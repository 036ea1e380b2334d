import json
import os
import time

import pytest

from gistdex import Index
from gistdex.errors import InputError
from gistdex.formats.documents import html
from gistdex.formats.documents.html import Page
from gistdex.ingest import renames
from tests import planted
from tests.durability.users import unprivileged


@pytest.fixture
def notes(write, tmp_path, empty):
    for i in range(10):
        write(f"notes/{i}.txt", f"note number{i}")
    empty.index(tmp_path / "notes", learn=False)
    return tmp_path / "notes"


def counts(changes):
    return changes.added, changes.replaced, changes.unchanged, changes.skipped, changes.pruned


def test_a_plain_run_shows_the_folder_as_it_is(notes, empty):
    (notes / "0.txt").write_text("otter")
    (notes / "1.txt").rename(notes / "new.txt")
    (notes / "2.txt").unlink()
    changes = empty.index(notes, exclude="3.txt", learn=False)
    assert (*counts(changes), changes.moved, changes.set_aside) == (0, 1, 6, 0, 0, 1, 2)
    assert empty.matching("number0 number1 number2 number3") == ["notes/new.txt"]
    version = empty.version()
    assert (counts(empty.index(learn=False)), empty.version()) == ((0, 0, 8, 0, 0), version)
    assert [empty.index(learn=False, prune=True).pruned for _ in range(2)] == [2, 0]


def test_keep_is_remembered_and_spares_only_files_that_have_gone(notes, empty):
    empty.index(notes, keep=True, learn=False)
    for name in "0.txt", "1.txt":
        (notes / name).unlink()
    assert (empty.index(learn=False).set_aside, len(empty)) == (0, 10)
    assert empty.index(notes, exclude=["1.txt", "2.txt"], learn=False).set_aside == 2
    assert empty.index(notes, keep=False, learn=False).set_aside == 1


def test_a_change_that_keeps_the_size_and_the_time_is_seen(notes, empty):
    for number in range(20):  # Some fall within one tick of the file system's clock.
        status = (notes / "0.txt").stat()
        (notes / "0.txt").write_text(f"note {number:7}")
        os.utime(notes / "0.txt", ns=(status.st_atime_ns, status.st_mtime_ns))
        assert empty.index(learn=False).replaced == 1


@pytest.mark.parametrize("options", [{}, {"prune": True, "yes": True}])
def test_a_source_that_is_missing_or_empty_is_left_alone(notes, empty, write, options):
    empty.index(table := write("a.csv", "id,text\n1,a\n"), learn=False)

    def shrink():
        yield table.write_text("id,text\n"), table, "is empty"
        yield table.write_text(""), table, "is empty"
        yield table.unlink(), table, "is missing"
        yield [file.unlink() for file in notes.iterdir()], notes, "is empty"
        yield notes.rmdir(), notes, "is missing"

    for _, source, trouble in shrink():
        (problem,) = empty.index(source, learn=False, **options).problems
        assert f"{source} {trouble}" in problem and len(empty) == 11


@pytest.mark.parametrize("name", ["a.py", "a.yaml", "a.txt", "a.md"])
@pytest.mark.parametrize("content", [b"caf\xe9", b"\0\0\0\0"])
def test_a_file_that_cannot_be_read_now_keeps_its_text(notes, empty, name, content):
    (notes / name).write_text("otter")
    empty.index(learn=False)
    (notes / name).write_bytes(content)
    for _ in range(2):
        (problem,) = empty.index(learn=False, prune=True).problems
        assert name in problem and empty.get(f"notes/{name}").text == "otter"


@pytest.mark.parametrize("mode", [0, 0o444])
def test_a_folder_that_cannot_be_read_now_keeps_its_files(notes, empty, write, mode):
    folder = write("notes/sub/a.txt", "otter").parent
    empty.index(learn=False)
    folder.chmod(mode)
    with unprivileged():
        changes = empty.index(learn=False, prune=True)
    folder.chmod(0o755)
    assert (changes.skipped, changes.pruned, len(empty)) == (1, 0, 11)


def test_a_tables_missing_rows_stay_until_prune(empty, write):
    empty.index(write("a.csv", "id,text\n1,a\n2,b\n"), learn=False)
    empty.index(write("a.csv", "id,text\n1,a\n"), learn=False)
    assert len(empty) == 2
    assert empty.index(learn=False, prune=True, yes=True).pruned == len(empty) == 1


@pytest.mark.parametrize("first", ["a.md", "z.md"])
def test_a_field_that_is_spelled_in_two_ways_is_one(empty, write, first):
    write(f"f/{first}", "---\ndate: 2024-01-02\n---\nA note")
    folder = write("f/log.csv", "Date,text\n2024-01-01,a row\n").parent
    empty.index(folder, learn=False)
    write("f/log.csv", "Date,text\n2024-01-01,a row\n\n")
    assert counts(empty.index(folder, learn=False)) == (0, 0, 2, 0, 0)
    assert len(empty.matching(where="date >= 2024-01-01")) == 2
    for name in "Created", "created":
        empty.add([{"id": name, "text": "x", name: 5}])
    assert len(empty.matching(where="created = 5")) == 2


REPLIES = [{"id": "r", "text": "a reply"}]
MESSAGES = [{"text": "first", "replies": REPLIES}, {"text": "second"}]
PAGES = [{"results": [{"id": n, "text": text}]} for n, text in enumerate(["first", "second"])]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(MESSAGES),
        "\n".join(json.dumps(message, indent=1) for message in MESSAGES),
        json.dumps(
            {"name": "chat", "id": 7, "messages": [m | {"id": m["text"]} for m in MESSAGES]}
        ),
        json.dumps(PAGES),
        "".join(map(json.dumps, PAGES)),
    ],
)
def test_every_record_of_a_json_file_is_read(empty, write, content):
    empty.index(write("chat.json", content), learn=False)
    assert sorted(document.text for document in empty) == ["first", "second"]


def test_prune_spares_other_sources_and_unreadable_files(notes, empty, write):
    empty.index(write("notes-2/a.txt", "x").parent, learn=False)
    empty.add([{"id": "by hand", "text": "x"}])
    (notes / "0.txt").write_bytes(b"caf\xe9")
    assert counts(empty.index(notes, learn=False, prune=True)) == (0, 0, 9, 1, 0)
    assert len(empty) == 12


def test_prune_spares_the_rows_of_a_table_that_breaks_halfway(empty, write):
    table = write("f/a.jsonl", "".join(f'{{"id": {i}, "text": "x"}}\n' for i in range(1500)))
    empty.index(table.parent, learn=False)
    table.write_text(table.read_text().replace('"id": 1400', "oops"))
    assert empty.index(table.parent, learn=False, prune=True).pruned == 0


def test_prune_asks_before_it_drops_over_a_fifth(notes, empty):
    for i in range(3):
        (notes / f"{i}.txt").unlink()
    with pytest.raises(InputError, match=r"3 of the 10 .* --yes"):
        empty.index(notes, learn=False, prune=True)
    assert len(empty) == 10
    assert empty.index(notes, learn=False, prune=True, yes=True).pruned == 3


def test_prune_follows_a_folder_that_has_moved(notes, empty, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = notes.rename(tmp_path / "elsewhere" / "notes")
    assert empty.index(moved, learn=False).unchanged == 10
    (moved / "0.txt").unlink()
    assert empty.index(moved, learn=False, prune=True).pruned == 1


def test_two_different_rows_with_one_id_are_reported(empty, write):
    path = write("a.csv", "id,text\n1,otter\n1,otter\n1,stoat\n")
    with pytest.raises(InputError, match=r"a\.csv, line 4: a different document .* the id '1'"):
        empty.index(path, learn=False)
    assert len(empty) == 0
    assert empty.index(path, learn=False, skip_bad=True).skipped == 1
    assert empty.get("1").text == "otter"


def test_skip_bad_reports_bad_rows_and_named_files_and_prunes_none_of_them(empty, write):
    lines = '{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}\n{"id": 3, "text": "c"}\n'
    paths = write("a.jsonl", lines), write("b.csv", "id,text\n4,d\n5,e\n"), write("c.txt", "f")
    empty.index(*paths, learn=False)
    write("a.jsonl", lines.replace('"b"}', "").replace('"c"', '"changed"') + '{"id": 9}\n')
    write("b.csv", "id,text\n4,d,d\n5,changed\n")
    write("c.txt", b"\xe9")
    with pytest.raises(InputError, match="line 2 is not valid JSON"):
        empty.index(*paths, learn=False)
    changes = empty.index(*paths, learn=False, skip_bad=True, prune=True, yes=True)
    assert counts(changes) == (0, 2, 1, 4, 0)


def test_skip_bad_gives_up_on_a_table_of_something_else(empty, write):
    changes = empty.index(write("a.jsonl", "7\n" * 9_000), learn=False, skip_bad=True)
    assert changes.skipped == 20


def test_a_file_is_parsed_again_only_if_it_or_the_options_have_changed(empty, write, monkeypatch):
    parsed = []
    monkeypatch.setattr(html, "Page", lambda text: (parsed.append(text), Page(text))[1])

    def run(**options):
        parsed.clear()
        return counts(empty.index(site, learn=False, prune=True, **options))[:3], sorted(parsed)

    for name in "abcd":
        site = write(f"site/{name}.html", name).parent
    assert run() == ((4, 0, 0), list("abcd"))
    assert run() == ((0, 0, 4), [])
    write("site/a.html", "A")
    empty.delete("site/b.html")
    (site / "c.html").touch()
    assert run() == ((1, 1, 2), list("Ab"))
    assert run(label="folder") == ((0, 4, 0), list("Abcd"))
    empty.label({"site/d.html": "kept"})
    assert run()[0] == (0, 0, 4)
    assert empty.get("site/d.html").labels == ("kept",)


def test_options_are_remembered(empty, write):
    empty.index(write("a.csv", "key,notes,day\n1,a,01/02/2024\n"), id="key", text=("notes",),
                types={"day": "date:dmy"}, learn=False)  # fmt: skip
    empty.index(write("b.csv", "key,notes,day\n2,b,03/04/2024\n"), learn=False)
    assert empty.get("2").fields == {"day": "2024-04-03"}


def test_an_unreadable_file_sets_the_exit_status_and_the_rest_go_in(gistdex, write, tmp_path):
    write("f/good.txt", "otter")
    write("f/bad.txt", b"caf\xe9")
    command = "index", tmp_path / "i.gdx", tmp_path / "f", "--no-learn", "--json"
    failed = gistdex(*command, status=1)
    assert "bad.txt, line 1" in failed.stderr
    assert (failed.json[0]["added"], failed.json[0]["skipped"]) == (1, 1)
    assert gistdex(*command, "--skip-bad").json[0]["unchanged"] == 1


def test_export_then_index_from_standard_input_loses_nothing(gistdex, empty, tmp_path):
    odd = {"id": "Łódź 🦦", "text": "a\u2028b\r\n\0", "zip": "007", "deep": {"a": [1, None]}}
    empty.add([*planted.records(8), odd], label="topic")
    exported = "\n".join(json.dumps(document.to_dict()) for document in empty.export())
    gistdex("index", tmp_path / "copy.gdx", "-", "--no-learn", input=exported)
    with Index.open(tmp_path / "copy.gdx") as copy:
        assert list(copy.export()) == list(empty.export())
        assert copy.info()["types"] == empty.info()["types"]


def test_a_new_file_is_not_compared_with_every_missing_one_of_its_name(empty, write, monkeypatch):
    old, new = ([write(f"{top}/{n}/r.txt", f"{top} {n}") for n in range(9)] for top in "ab")
    for path in old:
        empty.index(path, prefix=path.parent.name, learn=False)
    for path in old:
        path.unlink()
    read = []
    monkeypatch.setattr(renames, "_sample", lambda *given: read.append(given) or [])
    assert (empty.index(new[0], learn=False).added, read) == (1, [])


def test_many_tables_with_the_same_ids_take_linear_time(write, tmp_path):
    def seconds(count):
        for n in range(count):
            write(
                f"{count}/{n}.jsonl", "".join(f'{{"id": {i}, "text": "{n}"}}\n' for i in range(5))
            )
        with Index.create() as index:
            index.index(tmp_path / str(count), learn=False)
            write(f"{count}/new.jsonl", '{"id": 1, "text": "new"}')
            start = time.process_time()
            index.index(learn=False)
            return time.process_time() - start

    assert seconds(1_000) < 25 * seconds(100)
