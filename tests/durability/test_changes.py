import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from gistdex import Index
from tests import planted

WORDS = ["valve", "flour", "keel", "otter"]
IDS = st.sampled_from(["7", "007", "a b", "é", "d0", "d1"])
BATCHES = st.dictionaries(IDS, st.lists(st.sampled_from(WORDS), max_size=3).map(" ".join))


def as_records(texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def files_of(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_index_behaves_like_a_dictionary(learned_path, tmp_path):
    with Index.open(learned_path) as index:
        index.delete(document.id for document in list(index.export()))
        index.compact()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.path = shutil.copytree(learned_path, Path(tempfile.mkdtemp(dir=tmp_path)) / "i")
            self.index, self.watcher = Index.open(self.path), Index.open(self.path, read_only=True)
            self.texts = {}

        @rule(batch=BATCHES)
        def add(self, batch):
            changes = self.index.add(as_records(batch))
            assert changes.added == len(batch.keys() - self.texts.keys())
            assert changes.unchanged == len(batch.items() & self.texts.items())
            self.texts |= batch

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

        @rule()
        def compact(self):
            self.index.compact()

        @rule()
        def reopen(self):
            self.index.close()
            self.index = Index.open(self.path)

        @invariant()
        def both_handles_agree_with_the_dictionary(self):
            for index in (self.index, self.watcher):
                assert {document.id: document.text for document in index.export()} == self.texts
                for word in WORDS:
                    found = [hit.id for hit in index.search(word, mode="keyword")]
                    assert sorted(found) == sorted(i for i, t in self.texts.items() if word in t)
                assert {hit.id for hit in index.search("valve keel")} <= self.texts.keys()

        def teardown(self):
            with self.index, self.watcher:
                assert self.index.check() == []

    run_state_machine_as_test(Machine, settings=settings(max_examples=8, stateful_step_count=15))


def test_after_changes_and_compact_the_results_are_those_of_a_fresh_build(learned_path, tmp_path):
    fresh_path = shutil.copytree(learned_path, tmp_path / "fresh.gdx")
    with Index.open(learned_path) as changed, Index.open(fresh_path) as fresh:
        for seed in range(1, 5):
            changed.add(planted.records(300, seed)[seed::3])
            changed.delete(f"d{i}" for i in range(seed, 300, 7))
        changed.compact()
        fresh.delete(f"d{i}" for i in range(240))
        fresh.compact()
        fresh.add(sorted(changed.export(), key=lambda document: document.id))
        for mode in ("keyword", "semantic", "hybrid"):
            for query in ("valve leak", "honey", "report on the tide and tempo"):
                ours, theirs = (
                    {hit.id: hit.score for hit in index.search(query, k=30, mode=mode)}
                    for index in (changed, fresh)
                )
                assert list(ours) == list(theirs)
                assert ours == pytest.approx(theirs, abs=1e-5)


def test_compact_gives_back_the_space_of_replaced_documents(tmp_path):
    sizes = []
    for name, seeds in (("worn", range(50)), ("fresh", [49])):
        with Index.create(tmp_path / name) as index:
            for seed in seeds:
                index.add(planted.records(100, seed), language="english")
            if name == "worn":
                index.compact()
        sizes.append(sum(path.stat().st_size for path in files_of(tmp_path / name)))
    assert sizes[0] <= 1.2 * sizes[1]


def test_many_small_commits_leave_few_files(empty, tmp_path):
    for number in range(500):
        empty.add([{"id": str(number), "text": f"note {number}"}])
    assert len(empty) == 500
    assert len(files_of(tmp_path)) < 100


def test_masses_of_unique_strings_stay_out_of_the_model_but_can_be_found(empty):
    def strings(number):
        return [f"{(40 * number + i) * 0x9E3779B97F4A7C15 % 2**64:016x}" for i in range(40)]

    records = planted.records(10_000, words=4)
    empty.add(row | {"title": " ".join(strings(i))} for i, row in enumerate(records))
    empty.learn(settings={"steps": 2})
    assert empty.info()["vocabulary"] < 1_000
    for number in (1, 5_000, 9_999):
        assert empty.search(strings(number)[7])[0].id == f"d{number}"


@pytest.mark.parametrize("shards", [None, 5])
def test_an_id_with_half_a_character_names_its_own_document(tmp_path, shards):
    with Index.create(tmp_path / "index", shards=shards) as index:
        index.add(as_records({"caf?": "first", "caf\udce9": "second"}), language="english")
        assert index.get("caf\udce9").text == "second"
        assert index.delete("caf\udce9") == 1 and "caf\udce9" not in index
        assert [document.text for document in index] == ["first"]
