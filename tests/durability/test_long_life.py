"""An index that is written to and searched for years needs no care."""

import gc
import os
import resource
import shutil
import sqlite3
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from gistdex import Index
from gistdex.errors import StorageError
from gistdex.store import derived
from gistdex.store.reader import Reader
from gistdex.text import stemming
from tests import planted


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def open_files():
    return len(os.listdir("/dev/fd"))  # noqa: PTH208


@contextmanager
def at_most_open(files):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("spent", [2**24 - 1_000, 2**50])
def test_no_counter_runs_out(learned_path, spent):
    with closing(sqlite3.connect(learned_path / "store.sqlite")) as connection, connection:
        connection.execute(
            "UPDATE state SET (last_row, revision, last_commit) = (?1, ?1, ?1)", [spent]
        )
    with Index.open(learned_path) as index:
        index.add_watch("otters", "otter")
        index.add({"id": f"new{n}", "text": "otter valve", "n": n} for n in range(3_000))
        index.label({"new1": "animal", "new2": "animal", "d1": "recipe", "d5": "recipe"})
        index.delete("new0")
        for _ in range(2):
            assert index.search("otter", mode="keyword").total == 2_999
            assert index.search("otter", 1, sort="n:desc")[0].id == "new2999"
            assert index.similar("new5", 1)[0].id.startswith("new")
            assert index.suggest(1) and index.watch_matches() and index.check() == []
            index.compact()


def change_a_field(index, folder, round):
    index.update({"id": f"d{n}", "year": round} for n in range(500))


def change_a_few(index, folder, round):
    index.add(planted.records(500, round + 1, words=60)[round % 10 :: 10])


def follow_a_log(index, folder, round):
    with (folder / "app.log").open("a") as log:
        log.writelines(f"{r['text']}\n" for r in planted.records(1 if round else 2_000, round))
    index.index(folder / "app.log", learn=False)


def replace_all_ids(index, folder, round):
    index.delete([document.id for document in index])
    index.add(r | {"id": f"{round}-{r['id']}"} for r in planted.records(500, round, words=60))


@pytest.mark.parametrize(
    ("change", "shards"),
    [(change_a_field, None), (change_a_few, 2), (follow_a_log, None), (replace_all_ids, None)],
)
def test_it_stays_near_the_size_of_a_fresh_index(tmp_path, change, shards):
    with Index.create(tmp_path / "worn", shards=shards) as index:
        index.add(planted.records(500, words=60), language="english")
        for round in range(8):
            change(index, tmp_path, round)
        with Index.create(tmp_path / "fresh", shards=shards) as fresh:
            fresh.add(index, language="english")
    assert size_of(tmp_path / "worn") <= 1.5 * size_of(tmp_path / "fresh")


@pytest.mark.parametrize("shards", [None, 2])
def test_replaced_segments_close_their_files_at_once_and_leave_nothing_in_memory(
    tmp_path, monkeypatch, request, shards
):
    def live(rounds):
        for round in rounds:
            index.add(records[round % 2])
            assert index.search("valve leak gaskte", facets=["topic"], where="year > 2003").total
            assert index.similar("d4") and index.complete("val") and index.labels() == {}
        files = open_files()
        gc.collect()
        return files, tracemalloc.get_traced_memory()[0]

    monkeypatch.setattr(derived, "_LARGE", 0)  # So that each file that is in use is open.
    records = [planted.records(40, seed) for seed in range(2)]
    with Index.create(tmp_path / "index", shards=shards) as index:
        index.add(records[1], language="english")
        index.learn(settings={"steps": 2, "dimensions": 32})
        live(range(2))
        gc.disable()
        tracemalloc.start()
        request.addfinalizer(lambda: (gc.enable(), tracemalloc.stop()))
        (files, memory), (later_files, later_memory) = live(range(2)), live(range(8))
    assert later_files == files
    assert later_memory - memory < 8 * 5_000


@pytest.fixture(scope="module")
def many_shards(tmp_path_factory):
    with Index.create(path := tmp_path_factory.mktemp("shards"), shards=32) as index:
        index.add(planted.records(), language="english")
    return path


def test_many_shards_serve_many_clients_within_the_usual_limit_of_open_files(
    many_shards, monkeypatch
):
    def search(_):
        return len(index.search("valve", mode="keyword"))

    def slow(*arguments, stored=Reader.stored):
        time.sleep(0.05)  # So that all the clients' searches overlap.
        return stored(*arguments)

    monkeypatch.setattr(Reader, "stored", slow)
    monkeypatch.setattr("gistdex.store.layout._TURN_WAIT_SECONDS", 120)
    monkeypatch.setattr(derived, "_LARGE", 0)
    with at_most_open(1024), Index.open(many_shards) as index, ThreadPoolExecutor(32) as pool:
        assert set(pool.map(search, range(32))) == {10}
        assert index.learn(settings={"steps": 2, "dimensions": 32})
        assert set(pool.map(search, range(32))) == {10}


@pytest.mark.parametrize("spare", range(20, 27))
def test_too_few_open_files_are_named_and_not_taken_for_damage(many_shards, spare):
    with Index.open(many_shards) as index:
        with at_most_open(open_files() + spare):
            for call in lambda: index.search("valve", mode="keyword"), index.learn:
                with pytest.raises(StorageError, match="ulimit -n"):
                    call()
        assert index.search("valve", mode="keyword")


class FirstFourLetters:
    """Stands for a later release of the stemmers."""

    def __init__(self, *_):
        self.stemWord = lambda word: word[:4]
        self.stemWords = lambda words: [word[:4] for word in words]


@pytest.mark.parametrize("shards", [None, 2])
def test_other_stems_cause_one_rebuild(tmp_path, monkeypatch, caplog, shards):
    def answers(index):
        found = index.search('university "pressure valves"', syntax=True, mode="keyword")
        return [hit.id for hit in found], found.missing, index.matching("gasket")

    def segments():
        return {path: path.stat().st_ino for path in tmp_path.rglob("*.segment")}

    records = [*planted.records(), {"id": "u", "text": "Universities study a pressure valve"}]
    with monkeypatch.context() as patch, Index.create(tmp_path / "i", shards=shards) as index:
        patch.setattr(stemming.snowball, "Stemmer", FirstFourLetters)
        patch.setattr(stemming.snowball, "version", lambda: "99")
        index.add(records, language="english")
        index.learn(settings={"steps": 20, "dimensions": 32})
    with Index.create(tmp_path / "fresh") as fresh:
        fresh.add(records, language="english")
        wanted = answers(fresh)
    shutil.rmtree(tmp_path / "fresh")
    old = segments()
    with Index.open(tmp_path / "i", read_only=True) as index:
        assert (answers(index), segments()) == (wanted, old)
    monkeypatch.setattr("gistdex.store.segments._MOST_REBUILT_SILENTLY", 100)
    with caplog.at_level("INFO", "gistdex"), Index.open(tmp_path / "i") as index:
        assert answers(index) == wanted and "building the keyword index" in caplog.text
        assert wanted[0][0] == "u"
        assert (new := segments()).items().isdisjoint(old.items())
    with Index.open(tmp_path / "i") as index:
        assert (answers(index), segments(), index.check()) == (wanted, new, [])
        index.add([], learn=True)  # The model knows the other stems, so learning is due.
        assert {hit.fields["topic"] for hit in index.search("gasket", mode="semantic")} == {
            "valves"
        }
