"""When an index learns, and what it keeps."""

import logging
import os
import subprocess
import sys

import numpy as np
import pytest

from gistdex import GistdexError
from gistdex.ingest import learn
from gistdex.store.store import Store
from tests import planted

pytestmark = pytest.mark.filterwarnings("ignore:the index has no model")


def stored_codes(path):
    with Store(path).read() as snapshot:
        sections = [one.vectors.file.read("codes") for one in snapshot.view.segments]
        return snapshot.learned.codes_in(b"".join(sections))


@pytest.mark.parametrize("count", [0, 1, 2, 15])
def test_a_tiny_collection_gets_a_model_or_a_notice(empty, caplog, count):
    empty.add(planted.records(count))
    with caplog.at_level(logging.WARNING, "gistdex"):
        learned = empty.learn()
    assert learned == (count == 15) == (empty.info()["model"] == "gist")
    assert ("too little text" in caplog.text) != learned
    if count:
        assert empty.search(empty.get("d0").text)[0].id == "d0"


def test_documents_that_share_no_word_get_a_notice(empty, caplog):
    empty.add({"id": str(i), "text": f"word{i}"} for i in range(30))
    assert not empty.learn()
    assert "keywords alone" in caplog.text


def test_a_seed_gives_the_same_model_again(learned, learned_path):
    first = stored_codes(learned_path)
    learned.learn(seed=7)
    assert not np.array_equal(first, stored_codes(learned_path))
    learned.learn(seed=0)
    assert np.array_equal(first, stored_codes(learned_path))
    assert len(list(learned_path.glob("derived/model-*"))) == 1


def test_a_text_has_one_code_alone_in_a_batch_and_in_another_process(learned, learned_path):
    record = planted.records()[17]
    learned.add([record | {"id": "alone"}])
    script = (
        "import sys, gistdex; "
        f"gistdex.Index.open(sys.argv[1]).add([{record | {'id': 'elsewhere'}!r}])"
    )
    environment = os.environ | {"PYTHONHASHSEED": "4242"}
    subprocess.run([sys.executable, "-c", script, learned_path], env=environment, check=True)
    codes = stored_codes(learned_path)
    assert len(codes) == 242
    assert codes[17].tolist() == codes[-2].tolist() == codes[-1].tolist()


@pytest.mark.parametrize(("bits", "code_bytes"), [(16, 2), (72, 9), (512, 64), (0, 128)])
def test_codes_of_any_size_rank_by_topic(learned, bits, code_bytes):
    learned.learn(bits=bits, settings={"dimensions": 32})
    learned.add(planted.records(1200, seed=3))
    info = learned.info()
    assert info["code_bytes"] == code_bytes
    assert info["bytes"]["codes"] == code_bytes * 1200
    assert {hit.fields["topic"] for hit in learned.search("mast", 50, mode="semantic")} == {
        "sailing"
    }


def test_learn_reuses_the_last_settings(learned):
    learned.learn(bits=32, settings={"temperature": "0.3"})
    learned.learn()
    info = learned.info()
    assert (info["code_bytes"], info["settings"]) == (4, {"steps": 60, "temperature": "0.3"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": 12}, "multiple of 8"),
        ({"bits": 520}, "16 to 512"),
        ({"model": "bert"}, "gist"),
        ({"settings": {"heat": 1}}, "temperature"),
        ({"settings": {"steps": "many"}}, "whole number"),
        ({"settings": {"rate": 1e38}}, "diverged"),
    ],
)
def test_wrong_settings_leave_the_old_model(learned, learned_path, options, message):
    before = stored_codes(learned_path)
    with pytest.raises(GistdexError, match=message):
        learned.learn(**options)
    assert np.array_equal(before, stored_codes(learned_path))


def test_index_learns_at_first_and_again_when_the_collection_has_doubled(empty, tmp_path):
    def learns(count):
        stages = set()
        source = planted.write_jsonl(tmp_path / "source.jsonl", planted.records(count))
        empty.index(source, progress=lambda stage, done, total: stages.add(stage))
        return "Learning" in stages

    assert [learns(count) for count in (20, 39, 40, 41)] == [True, False, True, False]


def test_a_large_collection_is_learned_from_a_sample(learned, monkeypatch):
    sizes = []
    train = learn.train
    monkeypatch.setattr(learn, "MOST_PASSAGES", 100)
    monkeypatch.setattr(learn, "train", lambda *a: sizes.append(len(a[0])) or train(*a))
    learned.learn()
    assert sizes == [100]
    assert len(learned.search("mast", 999, mode="semantic")) == 240
