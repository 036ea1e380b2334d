"""Building an index once, and serving it where it may not be written."""

import os
import shutil
import sqlite3
import stat
import threading
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from gistdex import Index
from gistdex.errors import StorageError
from gistdex.store.sqlite.database import file_uri
from tests import planted
from tests.durability.users import (
    ReadOnlyReader,
    as_another_user,
    in_child,
    read_only,
    unprivileged,
    with_modes,
)

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def answers(index):
    modes = ("hybrid", "keyword", "semantic")
    hits = [[(hit.id, hit.score) for hit in index.search("valve leak", mode=m)] for m in modes]
    return hits, list(index.export()), index.check()


def rounds(index):
    return [hit.fields["round"] for hit in index.search("otter", mode="keyword")]


def listing(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


@pytest.mark.parametrize("asked", [False, True])
@pytest.mark.parametrize("shards", [None, 2])
def test_an_index_that_may_not_be_written_answers_and_is_left_alone(tmp_path, shards, asked):
    with Index.create(path := tmp_path / "index", shards=shards) as index:
        index.add(planted.records(), language="english")
        index.learn(settings={"steps": 2})
        expected = answers(index)
    before = listing(path)
    with read_only(path), Index.open(path, read_only=asked) as index:
        assert answers(index) == expected
        for write in (lambda: index.delete("d0"), index.compact, lambda: index.check(repair=True)):
            with pytest.raises(StorageError, match="open read-only" if asked else "no permission"):
                write()
        index.backup(tmp_path / "copy")
    assert listing(path) == before
    with Index.open(tmp_path / "copy") as copy:
        assert answers(copy) == expected and copy.delete("d0") == 1


def test_tasks_need_no_cache_folder(learned_path):
    with Index.open(learned_path) as index:
        index.label({f"d{i}": f"topic {i % 4}" for i in range(16)})
    shutil.rmtree(learned_path / "cache", ignore_errors=True)
    with read_only(learned_path), Index.open(learned_path) as index:
        assert len(index.suggest(3)) == 3
    assert not (learned_path / "cache").exists()


@pytest.mark.parametrize("log_index", ["kept", "not copied"])
def test_a_read_only_index_has_the_writes_that_are_still_in_its_log(learned_path, log_index):
    def work():
        index = Index.open(learned_path)
        index.add([{"id": "o", "text": "otter", "round": 1}])
        os._exit(0)

    assert in_child(work)() == 0
    assert (learned_path / "store.sqlite-wal").stat().st_size
    if log_index == "not copied":
        (learned_path / "store.sqlite-shm").unlink()
    with read_only(learned_path), Index.open(learned_path) as index:
        assert (rounds(index), index.check()) == ([1], [])


def test_a_reader_with_no_right_to_write_keeps_up_with_the_owner(learned_path, monkeypatch):
    monkeypatch.setattr("gistdex.store.sqlite.pool._CONNECT_SECONDS", 120)
    monkeypatch.setattr("gistdex.store.store._LOG_RECOVERY_SECONDS", 120)
    seen, done = [], threading.Event()

    def watch():
        while not done.is_set():
            seen.append(reader.ask(rounds))

    with closing(ReadOnlyReader(learned_path)) as reader:
        assert reader.ask(rounds) == []
        (watcher := threading.Thread(target=watch)).start()
        for round in range(8):
            with Index.open(learned_path) as index:
                index.add({"id": f"o{i}", "text": "otter", "round": round} for i in range(3))
                if round % 3 == 1:
                    index.compact()
        assert watcher.is_alive()
        done.set()
        watcher.join()
        assert reader.ask(rounds) == [7, 7, 7]
    assert seen == sorted(seen) and all(found == found[:1] * 3 for found in seen)


@pytest.mark.parametrize("mask", [0o000, 0o022, 0o027, 0o077])
def test_every_file_follows_the_umask(tmp_path, umask, mask):
    umask(mask)
    with Index.create(tmp_path / "index") as index:
        index.add(planted.records(), language="english")
        index.learn(settings={"steps": 2})
        index.compact()
        index.delete("d0")
        index.record_click("valve", "d1", 1)
        index.backup(tmp_path / "copy")
        modes = {path: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {path: (0o777 if path.is_dir() else 0o666) & ~mask for path in modes}


def test_another_user_can_search_and_with_an_open_umask_write(tmp_path, umask):
    for mask in (0o022, 0o000):
        umask(mask)
        with Index.create(path := tmp_path / str(mask)) as index:
            index.add([{"id": "o", "text": "otter", "round": 1}])
        with as_another_user(path), Index.open(path) as index:
            assert rounds(index) == [1]
            assert mask or index.delete("o") == 1


@pytest.mark.parametrize(
    "pattern", [".", "store.sqlite", "derived", "*/*.segment", "*/*.vectors", "*/model-*"]
)
def test_a_file_that_may_not_be_read_is_named_and_not_taken_for_damage(learned_path, pattern):
    hidden = learned_path if pattern == "." else next(learned_path.glob(pattern))
    calls = (lambda i: i.search("valve"), Index.check, lambda i: i.check(repair=True))
    for call in calls:
        with (
            with_modes(hidden, lambda mode: 0),
            pytest.raises(StorageError, match=f"no permission to read {hidden}:"),
            Index.open(learned_path) as index,
        ):
            call(index)
    with Index.open(learned_path) as index:
        assert index.info()["model"] and index.check() == []


def test_a_folder_of_derived_files_that_may_not_be_written_is_named(learned_path):
    files = learned_path / "derived"
    with Index.open(shutil.copytree(learned_path, learned_path.with_name("twin"))) as twin:
        expected = answers(twin)
    with read_only(files):
        index = Index.open(learned_path)
        assert answers(index) == expected
        with pytest.raises(StorageError, match=f"no permission to write {files}"):
            index.delete("d0")
    with index:
        assert index.delete("d0") == 1


def test_a_new_index_where_nothing_may_be_written_says_so(tmp_path):
    with read_only(tmp_path), pytest.raises(StorageError, match="no permission to write"):
        Index.create(tmp_path / "index")


def test_a_folder_of_derived_files_that_cannot_be_used_is_a_storage_error(tmp_path, umask):
    (tmp_path / "new").mkdir()
    umask(0o222)
    with unprivileged(), pytest.raises(StorageError, match="permission"):
        Index.create(tmp_path / "new")


@pytest.mark.parametrize("call", [Index.compact, lambda index: index.check(repair=True)])
def test_a_rebuild_that_may_not_write_its_files_is_a_storage_error(learned, learned_path, call):
    learned.delete("d1")
    with read_only(learned_path / "derived"), pytest.raises(StorageError, match="permission"):
        call(learned)
    assert learned.check() == []


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b\s.db"), "file:////server/share/a%20b/s.db"),
        (PureWindowsPath(r"C:\été\s.db"), "file:///C:/%C3%A9t%C3%A9/s.db"),
        (PurePosixPath("/a?#%/s.db"), "file:///a%3F%23%25/s.db"),
    ],
)
def test_a_path_becomes_a_uri_with_no_host(path, uri):
    assert file_uri(path) == uri


def test_sqlite_opens_the_uri_of_a_unc_path(learned_path):
    """Here //tmp/x is /tmp/x, so the first folder can stand for a server."""
    uri = file_uri(PureWindowsPath(f"/{learned_path}/store.sqlite"))
    with closing(sqlite3.connect(f"{uri}?mode=rw", uri=True)) as connection:
        assert connection.execute("SELECT count() FROM documents").fetchone() == (240,)
