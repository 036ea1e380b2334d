import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from gistdex import Index
from gistdex._util.files import draft_in
from gistdex.errors import StorageError, UsageError
from gistdex.store.sqlite.clicks import clicks_by_query
from tests import planted
from tests.durability.users import in_child


def everything(index):
    facts = index.info()
    del facts["bytes"]
    hits = [(hit.id, hit.score) for hit in index.search("tap leak")]
    return facts, list(index.export()), hits, index.synonyms(), index.watches(), index.labels()


def test_a_backup_has_all_that_the_index_has(learned, learned_path, tmp_path, gistdex):
    (tmp_path / "synonyms.txt").write_text("tap, valve")
    learned.synonyms(tmp_path / "synonyms.txt")
    learned.add_watch("leaks", "valve leak")
    learned.label({"d1": "urgent"})
    learned.record_click("valve", "d4", 2)
    learned.delete("d8")
    gistdex("backup", learned_path, target := tmp_path / "nightly" / "copy.gdx")
    with Index.open(target, read_only=True) as copy:
        assert everything(copy) == everything(learned)
        assert copy.synonyms() and copy.watches() and copy.check() == []
    assert clicks_by_query(target) == [("valve", "d4", 1, 2.0)]


@pytest.mark.parametrize("shards", [None, 3])
def test_each_backup_holds_whole_batches_while_another_thread_writes(tmp_path, shards):
    acknowledged, done = [0], threading.Event()

    def batch(round):
        return [{"id": f"o{i}", "text": "otter valve", "round": round} for i in range(9)]

    def write(index):
        while not done.is_set():
            index.add(batch(round := len(acknowledged)))
            acknowledged.append(round)
            if round % 3 == 0:
                index.compact() if round % 2 else index.learn(settings={"steps": 2})

    with Index.create(tmp_path / "index", shards=shards) as index, ThreadPoolExecutor() as pool:
        index.add(planted.records() + batch(0), language="english")
        index.learn(settings={"steps": 2})
        writer, copies = pool.submit(write, index), {}
        try:
            # Each goes on until the other has done its part, whichever is the quicker.
            while (len(copies) < 3 or acknowledged[-1] < 7) and not wait([writer], 0.02).done:
                copies[target := tmp_path / f"copy{len(copies)}"] = acknowledged[-1]
                index.backup(target)
        finally:
            done.set()
        writer.result()
    assert len(copies) >= 3
    for target, least in copies.items():
        with Index.open(target, read_only=True) as copy:
            rounds = [hit.fields["round"] for hit in copy.search("otter", mode="keyword")]
            assert rounds == rounds[:1] * 9 and rounds[0] >= least
            assert copy.check() == []


def test_a_backup_does_not_wait_for_a_write(learned, tmp_path):
    def records():
        yield from planted.records(1200, seed=3)
        learned.backup(tmp_path / "copy")

    learned.add(records())
    with Index.open(tmp_path / "copy") as copy:
        assert (len(copy), copy.check()) == (240, [])


def test_a_backup_never_overwrites_and_never_goes_inside_the_index(learned, learned_path, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").write_text("mine")
    learned.backup(tmp_path / "empty")
    for target in (tmp_path / "empty", tmp_path / "file", tmp_path):
        with pytest.raises(UsageError, match="never overwrites"):
            learned.backup(target)
    for target in (learned_path, learned_path / "copy"):
        with pytest.raises(UsageError, match="inside the index"):
            learned.backup(target)


def test_a_backup_that_fails_leaves_nothing(learned, tmp_path):
    def fail(*step):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learned.backup(tmp_path / "copy", progress=fail)
    assert not (tmp_path / "copy").exists()


def test_a_backup_that_is_killed_as_it_moves_into_place_can_be_made_again(learned, tmp_path):
    learned.backup(target := tmp_path / "copy")
    (draft := draft_in(target)).mkdir()
    (target / "store.sqlite").rename(draft / "store.sqlite")
    (target / "mine.txt").write_text("not the backup's")
    with pytest.raises(UsageError, match="never overwrites"):
        learned.backup(target)
    (target / "mine.txt").unlink()
    learned.backup(target)
    with Index.open(target) as copy:
        assert everything(copy) == everything(learned)


def test_a_backup_that_is_killed_is_no_index_and_can_be_made_again(learned, tmp_path):
    target = tmp_path / "copy"
    assert in_child(lambda: learned.backup(target, progress=lambda *step: os._exit(9)))() == 9
    with pytest.raises(StorageError, match="not a gistdex index"):
        Index.open(target)
    learned.backup(target)
    assert not list(target.glob(".*"))
    with Index.open(target) as copy:
        assert everything(copy) == everything(learned)
