import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from gistdex import Index
from gistdex.store import derived

ROUNDS = 6
WRITER = f"""
import sys
from gistdex import Index

with Index.open(sys.argv[1]) as index:
    for round in range(1, {ROUNDS} + 1):
        index.add({{"id": f"o{{i}}", "text": "otter valve", "round": round}} for i in range(5))
        if round % 3 == 1:
            index.learn(settings={{"steps": 3}}, bits=16 * round)
        if round % 3 == 2:
            index.compact()
"""


def watch(index, finished):
    """The round that each search saw, which must be one whole batch."""
    seen = []
    while True:
        last = finished.wait(0.002)
        rounds = [hit.fields["round"] for hit in index.search("otter", mode="keyword")]
        assert rounds == [rounds[0]] * 5
        assert len(index.search("valve tide")) == 10
        seen.append(rounds[0])
        if last:
            return seen


def assert_readers_keep_up(index, write):
    index.add({"id": f"o{i}", "text": "otter valve", "round": 0} for i in range(5))
    finished = threading.Event()
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(watch, index, finished) for _ in range(2)]
        try:
            write()
        finally:
            finished.set()
    for reader in readers:
        seen = reader.result()
        assert seen == sorted(seen)
        assert seen[-1] == ROUNDS


def test_readers_keep_answering_while_another_process_writes(learned, learned_path):
    command = [sys.executable, "-c", WRITER, learned_path]
    assert_readers_keep_up(learned, lambda: subprocess.run(command, check=True))


def test_readers_keep_answering_while_another_thread_writes(learned):
    def write():
        for round in range(1, ROUNDS + 1):
            learned.add({"id": f"o{i}", "text": "otter valve", "round": round} for i in range(5))
            learned.compact() if round % 2 else learned.learn(settings={"steps": 3})

    assert_readers_keep_up(learned, write)


def test_documents_added_during_learning_get_codes(learned, learned_path):
    added = []

    def add_once(stage, done, total):
        if stage not in added and stage != "Encoding":  # the last of which holds the lock
            added.append(stage)
            with Index.open(learned_path) as other:
                other.add([{"id": stage, "text": "violin cello sonata"}])

    learned.learn(settings={"steps": 3}, progress=add_once)
    assert added
    assert learned.check() == []
    assert set(added) <= {hit.id for hit in learned.search("violin cello sonata", mode="semantic")}


@pytest.mark.parametrize("read_only", [False, True])
def test_a_commit_just_after_a_reader_began_is_no_sign_of_lost_writes(
    learned, learned_path, monkeypatch, read_only
):
    last_commit = derived.last_commit

    def after_a_write(folder):
        monkeypatch.undo()
        learned.add([{"id": "second", "text": "zebra"}])
        return last_commit(folder)

    with Index.open(learned_path, read_only) as reader:
        learned.add([{"id": "first", "text": "zebra"}])
        learned.search("zebra")
        monkeypatch.setattr(derived, "last_commit", after_a_write)
        assert {hit.id for hit in reader.search("zebra", mode="keyword")} == {"first", "second"}
