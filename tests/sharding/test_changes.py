"""Writing to shards has the effect that it has on one index."""

import json
import os
from pathlib import Path

import pytest

from gistdex import Index
from gistdex.errors import InputError, NotFoundError, StorageError, UsageError
from gistdex.store.layout import Layout
from tests import planted


def contents(index):
    return sorted((document.to_dict() for document in index.export()), key=lambda d: d["id"])


class Interrupted(Exception):
    pass


def stop_at(wanted, shards_done):
    def progress(stage, done, total):
        if (stage, done) == (wanted, shards_done):
            raise Interrupted

    return progress


def test_the_hash_of_an_id_never_changes():
    layout = Layout(Path(), 1000, "")
    assert [layout.number_of(id) for id in ("", "d1", "café")] == [756, 164, 519]


def test_each_shard_is_an_ordinary_index(twins):
    sizes = []
    for folder in sorted((twins[1] / "shards").glob("0*")):
        with Index.open(folder, read_only=True) as shard:
            assert shard.search("gasket")[0].semantic is not None
            sizes.append(len(shard))
    assert len(sizes) == 4 and sum(sizes) == 604 and min(sizes) > 120


def test_adding_replacing_deleting_and_compacting(plain, sharded):
    rows = [*planted.records(8), *planted.records(3, seed=1), {"id": "new", "text": "keel tiller"}]
    for row, id in zip(rows[8:], ["d8", "x", "y"], strict=False):
        row["id"] = id
    assert sharded.add([*rows, rows[-1]]) == plain.add([*rows, rows[-1]])
    assert sharded.delete("d20", "d21", "d21", "nowhere") == plain.delete("d20", "d21") == 2
    sharded.compact()
    assert contents(sharded) == contents(plain)
    assert sharded.get("new") == plain.get("new")
    assert sharded.search("keel tiller")[0].semantic is not None
    assert sharded.check() == []
    for fact in "documents", "passages", "model", "code_bytes", "types", "language":
        assert sharded.info()[fact] == plain.info()[fact]
    with pytest.raises(NotFoundError):
        sharded.get("d20")


def test_a_folder_is_read_and_pruned_as_one_reader_would(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    for i in range(12):
        (folder / f"{i}.txt").write_text(f"The valve number {i} leaks, and we must replace it.")
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("This name is not valid Unicode.")
    (folder / "bad.jsonl").write_text("{broken")
    (first := tmp_path / "a.csv").write_text("id,text,code\na,The first one,A7\n")
    (second := tmp_path / "b.csv").write_text("id,text,code\nb,The second one,12\n")
    with Index.create(tmp_path / "1") as plain, Index.create(tmp_path / "3", shards=3) as sharded:
        for _ in range(2):
            wanted, found = (
                index.index(folder, first, second, learn=False, prune=True)
                for index in (plain, sharded)
            )
            assert found == wanted and found.skipped == 1
            assert contents(sharded) == contents(plain)
            (folder / "3.txt").unlink(missing_ok=True)
        assert found.pruned == 1 and sharded.get("b").fields == {"code": "12"}

        for path in folder.glob("*.txt"):
            path.unlink()
        with pytest.raises(InputError, match="would drop 12 of the 14"):
            sharded.index(folder, prune=True)
        assert len(sharded) == 14


@pytest.mark.parametrize(
    ("last_line", "complaint"),
    [("{broken", "line 41"), ('{"id": "n0", "text": "other"}', "has the id 'n0'")],
)
def test_bad_input_changes_no_shard(sharded, tmp_path, last_line, complaint):
    rows = [json.dumps({"id": f"n{i}", "text": "keel"}) for i in range(40)]
    (path := tmp_path / "bad.jsonl").write_text("\n".join([*rows, last_line]))
    with pytest.raises(InputError, match=complaint):
        sharded.index(path)
    assert len(sharded) == 604


def test_a_build_that_was_cut_short_resumes(plain, source, tmp_path):
    with Index.create(tmp_path / "new", shards=4) as index:
        with pytest.raises(Interrupted):
            index.index(source, learn=False, progress=stop_at("Indexing", 2))
        assert 0 < (built := len(index)) < 604
        changes = index.index(source, learn=False)
        assert (changes.added, changes.unchanged) == (604 - built, built)
        assert contents(index) == contents(plain)
    assert not (tmp_path / "new" / "shards" / "spools").exists()


def test_learning_draws_from_every_shard(tmp_path):
    with Index.create(tmp_path / "new", shards=4) as index:
        home = index._backend._layout.number_of
        topics = [words.split() for words in planted.TOPICS.values()]
        ids = [f"d{i}" for i in range(80)]
        index.add({"id": id, "text": " ".join(topics[home(id)])} for id in ids)
        assert index.learn(settings={"steps": 5, "dimensions": 8})
        assert all(index.words(words[0], 1)[0][0] in words for words in topics)


def test_a_model_that_reached_only_some_shards_is_never_mixed_with_the_old(sharded):
    with pytest.raises(Interrupted):
        sharded.learn(bits=64, progress=stop_at("Encoding", 2))
    with pytest.warns(UserWarning, match="keywords alone"):
        assert all(hit.semantic is None for hit in sharded.search("keel"))
    assert "not reached every shard" in sharded.check()[0]
    assert sharded.check(repair=True) == []
    assert sharded.info()["code_bytes"] == 8 and sharded.search("keel")[0].semantic is not None


def test_check_names_the_damaged_shard_and_repairs_it(sharded_path):
    with Index.open(sharded_path) as index:
        wanted = [hit.id for hit in index.search("keel")]
    (sharded_path / "shards/0001/derived/last-commit").write_text("damaged")
    next(sharded_path.glob("shards/0003/derived/model-*")).unlink()
    with Index.open(sharded_path) as index:
        assert [problem[:7] for problem in index.check()] == ["shard 1", "shard 3"]
        with pytest.raises(StorageError, match=r"0003.* is damaged"):
            index.search("keel")
        assert index.check(repair=True) == []
        assert [hit.id for hit in index.search("keel")] == wanted


def test_the_number_of_shards_is_fixed(twins, sharded_path, tmp_path):
    with pytest.raises(UsageError, match="has 4 shards, not 2"):
        Index.create(sharded_path, exist_ok=True, shards=2)
    with pytest.raises(UsageError, match="from 1 to 10,000"):
        Index.create(tmp_path / "new", shards=0)
    with pytest.raises(UsageError, match="no shards for --scheduler"):
        Index.open(twins[0], scheduler="local")


def test_read_only(twins):
    with Index.open(twins[1], read_only=True) as index:
        for write in index.learn, index.compact, lambda: index.delete("d1"):
            with pytest.raises(StorageError, match="read-only"):
                write()


def test_the_command_reads_a_pipe_into_shards(gistdex, source, tmp_path):
    path = tmp_path / "new"
    options = "--shards", 3, "--no-learn", "--json"
    assert gistdex("index", path, "-", *options, input=source.read_text()).json[0]["added"] == 604
    assert gistdex("search", path, "torch", "--json").json[0]["id"] == "café"
    assert gistdex("info", path, "--json").json[0]["shards"] == 3


@pytest.mark.parametrize("recipe", [{"bits": 0}, {"settings": {"codes": "sparse"}}])
def test_other_kinds_of_code(plain, sharded, source, recipe):
    for index in plain, sharded:
        index.learn(sources=[source], **recipe)
    wanted, found = (index.search("keel tiller", mode="semantic") for index in (plain, sharded))
    assert [hit.id for hit in found] == [hit.id for hit in wanted] != []
