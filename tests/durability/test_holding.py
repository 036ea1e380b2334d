"""An index that is copied, forked or swapped while it is open."""

import gc
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_limits

from gistdex import Index, follower
from gistdex.backend import Backend
from gistdex.errors import ReplacedError, StorageError
from gistdex.store import derived, locks
from tests import planted
from tests.durability.users import FORK, in_child, visit

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def note(id):
    return [{"id": id, "text": f"otter {id}"}]


def otters(index):
    return sorted(hit.id for hit in index.search("otter", 100, mode="keyword"))


def stored_otters(path):
    with Index.open(path) as index:
        assert index.check() == []
        return otters(index)


def built(path, id, shards=None):
    with Index.create(path, shards=shards) as index:
        index.add(note(id), language="english")
    return path


def test_a_write_survives_a_copy_from_the_same_process(learned_path, tmp_path):
    def work():
        index = Index.open(learned_path)
        index.add(note("before"))
        shutil.copytree(learned_path, tmp_path / "copy")
        visit(learned_path)
        index.add(note("after"))
        os._exit(0)

    assert in_child(work)() == 0
    assert stored_otters(learned_path) == ["after", "before"]
    assert stored_otters(tmp_path / "copy") == ["before"]


def test_a_write_survives_a_copy_in_the_middle_of_it(learned, learned_path, tmp_path):
    def records():
        yield from note("first")
        shutil.copytree(learned_path, tmp_path / "copy")
        visit(learned_path)
        yield from note("second")

    learned.add(records())
    assert stored_otters(shutil.copytree(learned_path, tmp_path / "later")) == ["first", "second"]


def test_a_repair_by_another_process_after_a_copy_does_no_harm(learned_path, tmp_path, gistdex):
    with Index.open(learned_path) as index:
        index.add(note("before"))
        shutil.copytree(learned_path, tmp_path / "copy")
        visit(learned_path)
        index.add(note("after"))
        assert gistdex("check", learned_path, "--repair").stdout == "ok\n"
    assert stored_otters(learned_path) == ["after", "before"]


def test_a_write_is_refused_once_the_log_has_been_removed(learned, learned_path):
    len(learned)
    (learned_path / "store.sqlite-wal").unlink()
    with pytest.raises(StorageError, match="-wal was removed"):
        learned.add(note("late"))
    learned.close()
    assert stored_otters(learned_path) == []


@pytest.mark.parametrize("handle", ["inherited", "own"])
@pytest.mark.parametrize("parent", ["idle", "reading"])
def test_a_forked_child_keeps_its_writes_after_its_parent_has_closed(learned_path, handle, parent):
    index, closed = Index.open(learned_path), FORK.Event()
    index.add(note("parent"))
    documents = index.export()
    if parent == "reading":
        next(documents)

    def work():
        own = index if handle == "inherited" else Index.open(learned_path)
        closed.wait(30)
        for id in "abc":
            own.add(note(id))
            visit(learned_path)
        os._exit(0)

    finish = in_child(work)
    documents.close()
    index.close()
    closed.set()
    assert finish() == 0
    assert stored_otters(learned_path) == ["a", "b", "c", "parent"]


def test_forked_workers_write_side_by_side_with_their_parent(learned):
    def work(name):
        for number in range(3):
            learned.add(note(f"{name}{number}"))
            assert f"{name}{number}" in otters(learned)

    children = [in_child(lambda name=name: work(name)) for name in "ab"]
    work("p")
    assert [finish() for finish in children] == [0, 0]
    assert len(otters(learned)) == 9 and learned.check() == []


def test_a_forked_child_can_use_the_threads_that_its_parent_has_used(learned):
    def work():
        signal.alarm(60)
        learned.learn(settings={"steps": 2})

    with threadpool_limits(2, "openmp"):
        learned.learn(settings={"steps": 2})
        assert in_child(work)() == 0


def test_a_child_forked_during_a_write_reads_but_neither_writes_nor_disturbs_it(learned):
    def work():
        assert otters(learned) == []
        with pytest.raises(StorageError, match="forked during a write"):
            learned.add(note("child"))
        learned.close()

    def records():
        yield from planted.records(1500, seed=5)
        assert in_child(work)() == 0
        yield from note("parent")

    learned.add(records())
    assert (len(learned), otters(learned), learned.check()) == (1501, ["parent"], [])


@pytest.mark.parametrize("shards", [(None, None), (None, 2), (2, 3)])
def test_an_open_index_follows_a_swap(tmp_path, shards):
    live, new = (
        built(tmp_path / "live", "old", shards[0]),
        built(tmp_path / "new", "new", shards[1]),
    )
    with Index.open(live) as writer, Index.open(live, read_only=True) as reader:
        version = reader.version()
        assert otters(reader) == otters(writer) == ["old"]
        live.rename(tmp_path / "old")
        assert otters(reader) == ["old"]
        with pytest.raises(ReplacedError, match="moved, removed or replaced"):
            writer.add(note("between"))
        new.rename(live)
        writer.add(note("added"))
        assert otters(reader) == ["added", "new"] and reader.version() != version
        with pytest.raises(StorageError, match="read-only"):
            reader.delete("new")
    assert stored_otters(live) == ["added", "new"]
    assert stored_otters(tmp_path / "old") == ["old"]


def test_an_open_index_follows_a_link_and_a_rebuild_in_place(tmp_path):
    (link := tmp_path / "current").symlink_to(built(tmp_path / "1", "one"))
    with Index.open(link) as index:
        (tmp_path / "next").symlink_to(built(tmp_path / "2", "two"))
        (tmp_path / "next").replace(link)
        assert otters(index) == ["two"]
        shutil.rmtree(tmp_path / "2")
        built(tmp_path / "2", "three")
        assert otters(index) == ["three"]


@pytest.mark.parametrize("call", ["add", "compact", "learn"])
def test_a_write_that_a_swap_overtakes_is_refused_and_harms_neither(learned_path, tmp_path, call):
    new = shutil.copytree(learned_path, tmp_path / "new")
    with Index.open(new) as index:
        index.add(note("new"))
        index.learn(settings={"steps": 2})

    def swap(*step):
        if new.exists():
            learned_path.rename(tmp_path / "old")
            new.rename(learned_path)

    arguments = [planted.records(300, seed=9)] if call == "add" else []
    with Index.open(learned_path) as index, pytest.raises(ReplacedError):
        getattr(index, call)(*arguments, progress=swap)
    assert stored_otters(learned_path) == ["new"]
    assert stored_otters(tmp_path / "old") == []


def test_a_damaged_newcomer_is_not_followed(tmp_path, caplog):
    live, new = built(tmp_path / "live", "old"), built(tmp_path / "new", "new")
    derived.record_commit(new / derived.FOLDER, 99, 99)  # As if SQLite had lost writes.
    with Index.open(live) as index:
        live.rename(tmp_path / "old")
        new.rename(live)
        assert otters(index) == otters(index) == ["old"]
    assert caplog.text.count("opened earlier") == 1


def test_a_search_that_is_slow_to_find_out_about_a_swap_starts_again(tmp_path, monkeypatch):
    live, other = built(tmp_path / "live", "one"), built(tmp_path / "other", "two")
    open_reader = Backend.open_reader

    def stalled(self, held):
        monkeypatch.setattr(Backend, "open_reader", open_reader)
        live.rename(tmp_path / "old")
        other.rename(live)
        time.sleep(1.1 * follower._SWAP_SECONDS)
        raise ReplacedError("it was swapped")

    with Index.open(live) as index:
        monkeypatch.setattr(Backend, "open_reader", stalled)
        assert otters(index) == ["two"]


def test_searches_in_other_threads_outlast_swaps(tmp_path, monkeypatch):
    monkeypatch.setattr("gistdex.follower._SWAP_SECONDS", 120)
    live, other = built(tmp_path / "live", "one"), built(tmp_path / "other", "two")
    done = threading.Event()

    def search(index):
        while not done.wait(0.001):
            assert otters(index) in (["one"], ["two"])

    with Index.open(live) as index, ThreadPoolExecutor() as pool:
        searches = [pool.submit(search, index) for _ in range(3)]
        try:
            for expected in ["two", "one"] * 10:
                live.rename(tmp_path / "aside")
                other.rename(live)
                (tmp_path / "aside").rename(other)
                assert otters(index) == [expected]
        finally:
            done.set()
    for finished in searches:
        finished.result()


def test_the_version_changes_with_every_write_and_only_then(tmp_path):
    for path in (built(tmp_path / "plain", "a"), built(tmp_path / "sharded", "a", 2)):
        with Index.open(path) as index, Index.open(path, read_only=True) as reader:
            first = reader.version()
            assert otters(index) == ["a"] and reader.version() == first
            index.delete("a")
            assert reader.version() != first


def test_closing_leaves_no_log_and_no_descriptor(learned_path):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with Index.open(learned_path) as index, Index.open(learned_path) as second:
        index.add(note("a"))
        assert otters(second) == ["a"]
    assert [path.name for path in learned_path.glob("store.*")] == ["store.sqlite"]
    gc.collect()
    assert len(os.listdir("/dev/fd")) <= before  # noqa: PTH208


def test_a_reader_leaves_the_log_alone(learned_path):
    script = (
        "import os, sys, gistdex; i = gistdex.Index.open(sys.argv[1]); i.delete('d1'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", script, learned_path], check=True)
    files = [learned_path / "store.sqlite", learned_path / "store.sqlite-wal"]
    before = [file.read_bytes() for file in files]
    with Index.open(learned_path, read_only=True) as index:
        assert len(index) == 239
    assert [file.read_bytes() for file in files] == before and before[1]
    with locks.write_lock(learned_path, 1):  # Nor does anyone checkpoint beside a writer.
        Index.open(learned_path).close()
    assert [file.read_bytes() for file in files] == before
    Index.open(learned_path).close()
    assert not files[1].exists()


def test_an_sqlite_that_is_too_old_is_named(learned_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 22, 0))
    with pytest.raises(StorageError, match=r"needs 3\.\d+ or later"):
        Index.open(learned_path)
