import os
import random
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

from benchmarks.store import damage
from gistdex import Index
from gistdex.engine import File, pack
from gistdex.errors import GistdexError, StorageError
from gistdex.store import derived
from gistdex.store.sqlite import compression
from tests import planted
from tests.durability.users import in_child


def largest(folder, pattern):
    return max(folder.glob(pattern), key=lambda path: path.stat().st_size)


def scramble(path):
    content = bytearray(path.read_bytes())
    middle = slice(len(content) // 4, len(content) // 2)
    content[middle] = bytes(byte ^ 0x55 for byte in content[middle])
    path.write_bytes(content)


def alter(folder, statement):
    with closing(sqlite3.connect(folder / "store.sqlite")) as connection, connection:
        connection.execute(statement)


def answers(index):
    return [(hit.id, hit.score) for hit in index.search("valve leak")]


HARMS = {"scrambled": scramble, "emptied": lambda path: path.write_text(""), "gone": Path.unlink}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("pattern", ["*.segment", "*.vectors", "model-*"])
def test_check_finds_damage_and_repair_restores_the_same_results(
    learned, learned_path, pattern, harm
):
    before = answers(learned)
    HARMS[harm](file := largest(learned_path / "derived", pattern))
    assert [problem for problem in learned.check() if file.name in problem]
    assert learned.check(repair=True) == []
    assert answers(learned) == before


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("pattern", ["*.segment", "*.vectors"])
def test_opening_rebuilds_a_damaged_file(learned_path, pattern, harm):
    with Index.open(learned_path) as index:
        before = answers(index)
    HARMS[harm](largest(learned_path / "derived", pattern))
    for is_read_only in True, False:
        with Index.open(learned_path, read_only=is_read_only) as index:
            assert answers(index) == before
            assert is_read_only or index.check() == []


DISAGREEMENTS = {
    "a wrong count": lambda folder: alter(folder, "UPDATE state SET documents = 200"),
    "a deletion that never was": lambda folder: alter(folder, "INSERT INTO removed VALUES (1, 5)"),
    "no segments": lambda folder: alter(folder, "DELETE FROM segments"),
    "a scrambled last commit": lambda folder: scramble(folder / "derived" / "last-commit"),
}


@pytest.mark.parametrize("fault", DISAGREEMENTS)
def test_check_finds_records_that_disagree_and_repair_mends_them(fault, learned_path):
    with Index.open(learned_path) as index:
        before = answers(index)
    DISAGREEMENTS[fault](learned_path)
    with Index.open(learned_path) as index:
        assert index.check() != []
        assert index.check(repair=True) == []
        assert answers(index) == before


@pytest.mark.parametrize("text", ["'other words'", "CAST(x'ff' AS TEXT)"])
def test_check_names_a_document_that_has_rotted_and_its_remedy_works(text, learned_path):
    alter(learned_path, f"UPDATE contents SET text = {text} WHERE row = 4")
    with Index.open(learned_path) as index:
        (problem,) = index.check()
        assert "'d3' is not as it was stored" in problem
        (problem,) = index.check(repair=True)
        assert "'d3' was damaged" in problem and "index it again" in problem
        assert len(list(index.export())) == 240
        assert index.add(planted.records()).replaced == 1
        assert index.check() == []


def test_check_raises_no_false_alarm_when_the_index_is_compacted_under_it(learned):
    compacted = []

    def compact_once(*step):
        if not compacted:
            compacted.append(learned.compact())

    learned.delete("d1")
    assert learned.check(progress=compact_once) == [] and compacted


def test_the_command_names_the_remedy_for_a_damaged_index(gistdex, learned_path):
    scramble(largest(learned_path, "derived/model-*"))
    assert "check --repair" in gistdex("search", learned_path, "valve", status=1).stderr
    gistdex("check", learned_path, status=1)


@pytest.mark.parametrize("compacted", [False, True])
def test_repair_reports_lost_writes_until_the_documents_change(learned_path, compacted):
    """The SQLite file is put back as it was, as a lost log or a careless copy leaves it."""
    earlier = (learned_path / "store.sqlite").read_bytes()
    lost = [{"id": id, "text": "otter"} for id in "abc"]
    with Index.open(learned_path) as index:
        index.add(lost[:1])
        index.add(lost[1:])
        if compacted:
            index.compact()
    (learned_path / "store.sqlite").write_bytes(earlier)
    with Index.open(learned_path) as index:
        with pytest.raises(StorageError, match="damaged"):
            index.add(lost)
        (problem,) = index.check(repair=True)
        assert "2 writes are lost, with 3 documents" in problem
        assert index.check(repair=True) == index.check() == [problem]
        assert len(index.search("valve")) == 10
        index.add(lost)
        assert index.check() == []


def test_repair_reports_documents_that_have_vanished(learned_path):
    alter(learned_path, "DELETE FROM documents WHERE row IN (3, 4)")
    with Index.open(learned_path) as index:
        (problem,) = index.check(repair=True)
        assert "2 of 240 documents are lost" in problem
        assert index.add(planted.records()).added == 2
        assert index.check() == []


def test_repair_and_compact_leave_a_damaged_sqlite_file_as_it_is(learned_path):
    path = learned_path / "store.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        (size,) = connection.execute("PRAGMA page_size").fetchone()
        found = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'documents'")
        (page,) = found.fetchone()
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * 64)
    before = path.read_bytes(), sorted(learned_path.iterdir())
    with Index.open(learned_path) as index:
        assert "restore it from a backup" in index.check()[0]
        for call in (index.compact, lambda: index.check(repair=True)):
            with pytest.raises(StorageError, match=r"left as it is.*backup"):
                call()
    assert (path.read_bytes(), sorted(learned_path.iterdir())) == before


def test_repair_keeps_a_model_that_this_version_does_not_know(learned_path):
    file = File((path := largest(learned_path, "derived/model-*")).read_bytes(), "")
    sections = {name: file.read(name) for name in file.names}
    derived.write_file(path, pack(file.facts | {"name": "later"}, sections))
    before = path.read_bytes()
    with Index.open(learned_path) as index, pytest.raises(GistdexError, match="later"):
        index.check(repair=True)
    assert path.read_bytes() == before


def test_a_search_of_a_damaged_mapped_segment_is_right_or_names_the_remedy(
    learned_path, monkeypatch
):
    def everything():
        with Index.open(learned_path, read_only=True) as index:
            options = {"syntax": True, "facets": ["topic"], "where": "year > 2003"}
            queries = 'valve "pump seal"', "leak -title:gasket", "seal"
            found = [index.search(query, **options) for query in queries]
            found.append(index.search("valve", sort="year"))
            return [
                ([hit.to_dict() for hit in hits], hits.facets, hits.remarks()) for hits in found
            ]

    monkeypatch.setattr(derived, "_LARGE", 0)
    segment, rng = largest(learned_path, "derived/*.segment"), random.Random(0)
    sound, wanted, outcomes = segment.read_bytes(), everything(), set()
    for _ in range(100):
        content = bytearray(sound)
        content[rng.randrange(len(sound))] ^= 1 << rng.randrange(8)
        segment.write_bytes(content)
        try:
            assert everything() == wanted
            outcomes.add("answered")
        except GistdexError as error:
            outcomes.add(str(error).rpartition(": ")[2])
    assert outcomes == {"answered", "run gistdex check --repair"}


def test_no_rebuild_discards_a_text_that_it_cannot_read(learned_path):
    with Index.open(learned_path) as index:
        index.add([{"id": "long", "text": "An otter swims. " * 100}])
    alter(
        learned_path, "UPDATE contents SET text = CAST(substr(text, 1, 20) AS BLOB) WHERE row = 241"
    )

    def stored(query):
        with closing(sqlite3.connect(learned_path / "store.sqlite")) as connection:
            return [value for (value,) in connection.execute(query)]

    (frame,) = stored("SELECT text FROM contents WHERE row = 241")
    with Index.open(learned_path) as index:
        for rebuild in index.compact, lambda: index.reanalyse("german"):
            with pytest.raises(StorageError, match=r"left as it is.*'long' is damaged"):
                rebuild()
        assert stored("SELECT text FROM contents WHERE row = 241") == [frame]
        index.check(repair=True)
        index.compact()
        assert any(frame.hex() in value for value in stored("SELECT value FROM entries"))
        index.delete("long")
        index.compact()
        assert not any(frame.hex() in value for value in stored("SELECT value FROM entries"))


def test_a_library_that_cannot_read_its_own_frames_changes_nothing(learned, monkeypatch):
    learned.add([{"id": "long", "text": (text := "An otter swims. " * 100)}])

    def refuse(*_):  # As zstandard 0.23 does for frames with no magic number.
        raise ValueError("error determining content size from frame header")

    with monkeypatch.context() as patch:
        patch.setattr(compression.Decompressor, "prose", refuse)
        compression.require_round_trip.cache_clear()
        for rebuild in learned.compact, lambda: learned.check(repair=True):
            with pytest.raises(StorageError, match="upgrade zstandard"):
                rebuild()
    assert learned.get("long").text == text


def test_the_sync_after_a_repair_brings_the_damaged_document_again(tmp_path, write):
    with Index.create(tmp_path / "i") as index:
        index.index(write("f/a.txt", "an otter").parent, learn=False)
        alter(tmp_path / "i", "UPDATE contents SET text = 'rot'")
        index.check(repair=True)
        assert (index.index(learn=False).replaced, index.check()) == (1, [])


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return damage.Trials(tmp_path_factory.mktemp("damage"))


@pytest.mark.parametrize("kind", damage.KINDS)
def test_random_damage_never_crashes_and_in_derived_files_gives_no_wrong_answer(trials, kind):
    """The index is warm in some of the trials, and its files are mapped in some."""
    unchecked = {"wrong", "wrong, and check finds it"} if kind in ("database", "clicks") else set()
    assert trials.run(kind, range(12)).keys() <= {"right", "error", *unchecked}


def test_a_database_that_is_cut_short_under_a_warm_index_does_not_kill_it(learned_path):
    def search():
        with Index.open(learned_path, read_only=True) as index:
            answers(index)
            os.truncate(learned_path / "store.sqlite", 20_000)
            with pytest.raises(StorageError, match="damaged"):
                answers(index)

    assert in_child(search)() == 0


def test_a_flipped_bit_in_a_compressed_text_is_never_read_as_other_words(empty, tmp_path):
    empty.add([{"id": "a", "text": (text := " ".join(map(str, range(300))))}])
    with closing(sqlite3.connect(tmp_path / "empty.gdx/store.sqlite")) as connection:
        (frame,) = connection.execute("SELECT text FROM contents").fetchone()
    for place in range(1, len(frame), 7):
        flipped = frame[:place] + bytes([frame[place] ^ 4]) + frame[place + 1 :]
        alter(tmp_path / "empty.gdx", f"UPDATE contents SET text = x'{flipped.hex()}'")
        with suppress(StorageError):
            assert empty.get("a").text == text


def test_check_finds_a_damaged_log_of_clicks(learned, learned_path):
    learned.record_click("valve", "d100", 1)
    (log := learned_path / "clicks.sqlite").write_bytes(
        log.read_bytes().replace(b"d100", b"d101", 1)
    )
    assert "clicks.sqlite is damaged" in learned.check()[0]


@pytest.mark.parametrize("change", ["state SET last_commit = NULL", "settings SET value = '{'"])
def test_values_that_have_rotted_are_named_as_damage(learned_path, change):
    alter(learned_path, f"UPDATE {change}")
    with pytest.raises(StorageError, match=r"damaged.*backup"), Index.open(learned_path) as index:
        answers(index)


@pytest.mark.parametrize("section", ["centre", "bit weights"])
def test_a_model_with_an_empty_array_and_right_checksums_is_refused(learned_path, section):
    file = File((path := largest(learned_path, "derived/model-*")).read_bytes(), "")
    sections = {name: file.read(name) for name in file.names}
    derived.write_file(path, pack(file.facts, sections | {section: b""}))
    with Index.open(learned_path) as index, pytest.raises(StorageError, match="damaged"):
        answers(index)


@pytest.mark.parametrize("name", ["store.sqlite", "clicks.sqlite"])
def test_a_schema_that_is_no_longer_text_is_a_storage_error(learned_path, name):
    with Index.open(learned_path) as index:
        index.record_click("valve", "d4", 1)
    path = learned_path / name
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE T\xc1BLE"))
    with pytest.raises(StorageError), Index.open(learned_path) as index:
        index.search("valve", boost={"clicks": 1})
