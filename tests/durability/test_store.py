"""Adding, replacing and deleting, and what stays on disk."""

import os
import signal
import sqlite3
import threading
import time
from itertools import islice, product

import pytest
import zstandard

from gistdex import Document, GistdexError, Index
from gistdex.store import derived, locks, store, transaction
from tests import planted
from tests.durability.users import in_child

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def found(index, query):
    return [hit.id for hit in index.search(query, 1000, mode="keyword")]


def test_a_replacement_and_a_deletion_take_effect_in_every_mode(learned):
    changes = learned.add([{"id": "d0", "text": "violin cello"}, planted.records()[1]])
    assert (changes.added, changes.replaced, changes.unchanged) == (0, 1, 1)
    assert learned.delete("d4") == 1
    for mode in ("hybrid", "keyword", "semantic"):
        valves = [hit.id for hit in learned.search("valve gasket seal", 58, mode=mode)]
        assert not {"d0", "d4"} & set(valves)
        assert "d0" in [hit.id for hit in learned.search("violin cello", 61, mode=mode)]
    assert len(learned) == 239
    assert learned.check() == []


def test_deleting_what_is_not_there_is_no_error(learned):
    assert learned.delete("nothing") == 0
    assert learned.delete("d1", "d1") == 1
    assert learned.delete(["d1"]) == 0
    for missing in (learned.get, learned.similar):
        with pytest.raises(LookupError, match="'d1'"):
            missing("d1")


def test_ids_come_back_as_given(empty):
    given = ["7", "007", "9000000000", "a/b", "a b", "a\0b"]
    empty.add({"id": name, "text": "otter"} for name in given)
    assert found(empty, "otter") == sorted(given)
    assert [empty.get(name).id for name in given] == given


@pytest.mark.parametrize(
    "error", [RuntimeError, OSError, sqlite3.OperationalError, KeyboardInterrupt]
)
def test_a_batch_that_fails_leaves_nothing(learned, learned_path, error):
    def records():
        yield {"id": "d0", "text": "otter"}
        yield from ({"id": f"n{i}", "text": "otter"} for i in range(6000))
        raise error("halfway")

    with pytest.raises(error, match=r"^halfway$"):
        learned.add(records())
    assert found(learned, "otter") == [] and len(learned) == 240
    with Index.open(learned_path) as second:
        second.add([{"id": "next", "text": "otter"}])
    assert found(learned, "otter") == ["next"]
    assert learned.check() == []


def test_a_write_that_dies_just_after_its_commit_is_whole(learned_path, monkeypatch):
    def die(*_):
        raise SystemExit

    with Index.open(learned_path) as index, monkeypatch.context() as patch:
        patch.setattr(derived, "record_commit", die)
        with pytest.raises(SystemExit):
            index.add([{"id": "d0", "text": "otter"}, {"id": "new", "text": "otter violin"}])
    with Index.open(learned_path, read_only=True) as reader:
        assert sorted(found(reader, "otter")) == ["d0", "new"]
        assert "new" in [hit.id for hit in reader.search("violin", 999, mode="semantic")]
        assert reader.check() == []


def test_documents_that_arrive_during_learning_get_codes(learned):
    def add_one(stage, done, total):
        if stage == "Encoding" and len(learned) == 240:
            learned.add([{"id": "late", "text": "violin cello"}])

    learned.learn(seed=1, progress=add_one)
    assert "late" in [hit.id for hit in learned.search("piano", 61, mode="semantic")]
    assert learned.check() == []


def test_the_folder_can_be_moved(learned_path, tmp_path, monkeypatch):
    learned_path.rename(tmp_path / "été 2?#")
    monkeypatch.chdir(tmp_path)
    with Index.open("été 2?#") as index:
        monkeypatch.chdir("/")
        index.add([Document("new", "violin otter")])
        assert index.search("otter violin")[0].id == "new"


def test_a_newer_format_is_refused_with_both_versions(learned_path):
    connection = sqlite3.connect(learned_path / "store.sqlite")
    connection.execute("PRAGMA user_version = 99")
    connection.close()
    with pytest.raises(GistdexError, match=r"has format 99.*up to format 4"):
        Index.open(learned_path)


def test_a_folder_that_is_no_index_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for call in (Index.open, Index.create):
        with pytest.raises(GistdexError, match="not a gistdex index"):
            call(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_create_fails_on_an_index_unless_told(learned_path):
    with pytest.raises(GistdexError, match="exist_ok"):
        Index.create(learned_path)
    with Index.create(learned_path, exist_ok=True) as index:
        assert len(index) == 240


def test_a_second_writer_gives_up_and_readers_go_on(learned, monkeypatch):
    monkeypatch.setattr(store, "LOCK_WAIT_SECONDS", 0.2)
    inside, release = threading.Event(), threading.Event()

    def slowly():
        yield {"id": "slow", "text": "otter"}
        inside.set()
        release.wait(30)

    writer = threading.Thread(target=learned.add, args=(slowly(),))
    writer.start()
    inside.wait(30)
    with pytest.raises(GistdexError, match="stayed locked by another writer"):
        learned.delete("d0")
    assert found(learned, "otter") == []
    release.set()
    writer.join()
    assert found(learned, "otter") == ["slow"]


def test_a_writer_that_never_pauses_lets_others_in(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "_LONGEST_RUN_SECONDS", 0.1)
    writing, done = threading.Event(), threading.Event()

    def write():
        while not done.is_set():
            with locks.write_lock(tmp_path, 60):
                writing.set()
                time.sleep(0.3)

    (writer := threading.Thread(target=write)).start()
    try:
        for lock in [locks.write_lock, locks.no_writers] * 3:
            writing.clear()
            assert writing.wait(60)
            with lock(tmp_path, 10) as is_held:  # The one raises where the other gives False.
                assert is_held is not False
    finally:
        done.set()
        writer.join()


def test_read_only_and_closed_indexes_say_so(learned_path):
    with Index.open(learned_path, read_only=True) as index:
        hit = index.search("valve")[0]
        with pytest.raises(GistdexError, match="read-only"):
            index.delete("d0")
    assert "valve" in hit.snippet
    with pytest.raises(GistdexError, match="closed"):
        index.search("valve")


@pytest.mark.parametrize("features", [zstandard.backend_features, set()], ids=["usual", "system"])
def test_a_write_that_is_large_enough_for_threads_stores_it_all(empty, monkeypatch, features):
    monkeypatch.setattr(zstandard, "backend_features", features)
    words = ["".join(letters) for letters in islice(product("bcdfghjklmnpq", repeat=3), 2_100)]
    texts = [f"z{word}-early {'the pump leaks, ' * 200} z{word}-late" for word in words]
    records = [{"id": str(n), "text": text, "shelf": n % 3} for n, text in enumerate(texts)]
    changes = empty.add([*records, records[0], records[-1]], language="english")
    assert (changes.added, changes.unchanged, empty.check()) == (2_100, 2, [])
    assert [(d.text, d.fields) for d in empty] == [
        (r["text"], {"shelf": r["shelf"]}) for r in records
    ]
    for n in range(0, 2_100, 99):
        phrase = f'"leaks z{words[n]} late"'
        assert empty.matching(phrase, syntax=True, where=f"shelf = {n % 3}") == [str(n)]


@pytest.mark.parametrize("presses", [1, 3])
def test_ctrl_c_leaves_no_thread_to_insert_after_the_rollback(tmp_path, monkeypatch, presses):
    insert = transaction.WriteTransaction._insert

    def interrupt_and_insert(self, table, values, rows):
        for _ in range(presses if len(rows) == transaction.CHUNK else 0):
            time.sleep(0.2)
            os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.1)
        insert(self, table, values, rows)

    def add_twice():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with Index.create(tmp_path / "index") as index:
            with pytest.raises(KeyboardInterrupt):
                index.add([f"note {n}" for n in range(transaction.CHUNK)], learn=False)
            time.sleep(0.3)
            index.add(["another note"], learn=False)
            assert (len(list(index)), index.check()) == (1, [])

    monkeypatch.setattr(transaction.WriteTransaction, "_insert", interrupt_and_insert)
    assert in_child(add_twice)() == 0
