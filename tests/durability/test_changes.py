import shutil

import pytest

from gistdex import Index
from tests import planted


def as_records(texts):
    return [{"id": id, "text": text} for id, text in texts.items()]


def files_of(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_after_changes_and_compact_the_results_are_those_of_a_fresh_build(learned_path, tmp_path):
    fresh_path = shutil.copytree(learned_path, tmp_path / "fresh.gdx")
    with Index.open(learned_path) as changed, Index.open(fresh_path) as fresh:
        for seed in range(1, 5):
            changed.add(planted.records(300, seed)[seed::3])
            changed.delete(f"d{i}" for i in range(seed, 300, 7))
        changed.compact()
        fresh.delete(f"d{i}" for i in range(240))
        fresh.add(sorted(changed.export(), key=lambda document: document.id))
        fresh.compact()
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
    for name, seeds in (("worn", range(15)), ("fresh", [14])):
        with Index.create(tmp_path / name) as index:
            for seed in seeds:
                index.add(planted.records(100, seed), language="english")
            if name == "worn":
                index.compact()
        sizes.append(sum(path.stat().st_size for path in files_of(tmp_path / name)))
    assert sizes[0] <= 1.2 * sizes[1]


def test_many_small_commits_leave_few_files(empty, tmp_path):
    for number in range(150):
        empty.add([{"id": str(number), "text": f"note {number}"}])
    assert len(empty) == 150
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
