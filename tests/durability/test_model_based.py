"""An index beside a dictionary, through random changes and all the ways of holding it."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gistdex import Index
from tests import planted
from tests.durability.users import ReadOnlyReader, in_child, visit

WORDS = ["valve", "flour", "keel", "otter"]
IDS = st.sampled_from(["7", "007", "a b", "é", "d0", "d1"])
BATCHES = st.dictionaries(IDS, st.lists(st.sampled_from(WORDS), max_size=3).map(" ".join))


def as_records(texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def seen(index):
    texts = {document.id: document.text for document in index.export()}
    found = {word: {hit.id for hit in index.search(word, mode="keyword")} for word in WORDS}
    assert {hit.id for hit in index.search("valve keel")} <= texts.keys()
    return texts, found


def expected(texts):
    return texts, {word: {id for id, text in texts.items() if word in text} for word in WORDS}


class Machine(RuleBasedStateMachine):
    def __init__(self, start, scratch):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.folder.chmod(0o755)
        self.path = shutil.copytree(start, self.folder / "live")
        self.other_user = ReadOnlyReader(self.path)
        self.index, self.watcher = Index.open(self.path), Index.open(self.path, read_only=True)
        self.texts = {}
        self.copies = []
        """Folders that nothing has open, each with the texts that it must hold."""

    def new_path(self):
        return self.folder / os.urandom(4).hex()

    @rule(batch=BATCHES)
    def add(self, batch):
        changes = self.index.add(as_records(batch))
        assert changes.added == len(batch.keys() - self.texts.keys())
        assert changes.unchanged == len(batch.items() & self.texts.items())
        self.texts = self.texts | batch

    @rule(batch=BATCHES)
    def fail_halfway(self, batch):
        def records():
            yield from as_records(batch)
            raise ZeroDivisionError

        with pytest.raises(ZeroDivisionError):
            self.index.add(records())

    @rule(ids=st.sets(IDS))
    def delete(self, ids):
        assert self.index.delete(ids) == len(ids & self.texts.keys())
        self.texts = {id: text for id, text in self.texts.items() if id not in ids}

    @rule(repair=st.booleans())
    def rebuild(self, repair):
        assert not (self.index.check(repair=True) if repair else self.index.compact())

    @rule()
    def reopen(self):
        self.index.close()
        self.watcher.close()
        self.index, self.watcher = Index.open(self.path), Index.open(self.path, read_only=True)

    @rule()
    def copy_the_folder(self):
        self.copies.append((shutil.copytree(self.path, self.new_path()), self.texts))
        visit(self.path)

    @rule()
    def back_up(self):
        self.watcher.backup(target := self.new_path())
        self.copies.append((target, self.texts))

    @rule(batch=BATCHES, inherited=st.booleans())
    def add_in_a_fork_that_never_closes(self, batch, inherited):
        def work():
            index = self.index if inherited else Index.open(self.path)
            index.add(as_records(batch))
            os._exit(0)

        assert in_child(work)() == 0
        self.texts = self.texts | batch

    @rule()
    def swap_in_the_oldest_copy(self):
        if not self.copies:
            self.back_up()
        self.copies.append((self.path.rename(self.new_path()), self.texts))
        copy, self.texts = self.copies.pop(0)
        copy.rename(self.path)

    @invariant()
    def every_handle_agrees_with_the_dictionary(self):
        answers = seen(self.index), seen(self.watcher), self.other_user.ask(seen)
        assert answers == (expected(self.texts),) * 3

    def teardown(self):
        self.other_user.close()
        self.index.close()
        self.watcher.close()
        for path, texts in [(self.path, self.texts), *self.copies]:
            with Index.open(path) as index:
                assert (seen(index), index.check()) == (expected(texts), [])


@pytest.mark.parametrize(("shards", "examples"), [(None, 6), (2, 3)])
def test_an_index_behaves_like_a_dictionary(tmp_path, shards, examples):
    with Index.create(start := tmp_path / "start", shards=shards) as index:
        index.add(planted.records(60), language="english")
        index.learn(settings={"steps": 2, "dimensions": 32})
        index.delete([document.id for document in index])
        index.compact()
    run_state_machine_as_test(
        lambda: Machine(start, tmp_path),
        settings=settings(max_examples=examples, stateful_step_count=20),
    )
