"""`index --pretrained`. All but one test use a network that is built here."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from gistdex import Index
from gistdex._util.arrays import unit_rows
from gistdex.errors import GistdexError
from gistdex.models.pretrained.onnx import OnnxEmbedder, Session, Settings, session_named
from gistdex.store.embeddings import FILE_NAME, Embeddings
from tests import planted
from tests.models.small import UNKNOWN_TO_THE_COLLECTION, save_onnx, texts_of

pytest.importorskip("onnx")

RECORDS = planted.records()
LATE = [record | {"id": f"late{n}"} for n, record in enumerate(planted.records(30, seed=5))]
QUICK = {"steps": 30}


@pytest.fixture
def embedded(monkeypatch):
    """Every passage that the network is given."""
    texts, embed = [], Session.embed

    def counting(self, given, prompt, are_queries):
        texts.extend([] if are_queries else given)
        return embed(self, given, prompt, are_queries)

    monkeypatch.setattr(Session, "embed", counting)
    return texts


@pytest.fixture(params=[None, 3], ids=["plain", "sharded"])
def path(request, tmp_path):
    with Index.create(tmp_path / "index.gdx", shards=request.param) as index:
        index.add(RECORDS, language="english")
    return tmp_path / "index.gdx"


def learn(index, folder, **options):
    index.learn("onnx", settings=QUICK | {"name": folder}, bits=64, **options)


def ranking(index):
    return [(hit.id, hit.score) for hit in index.search("mast keel violin", 20)]


def finds_the_unknown_word(index):
    hits = index.search(UNKNOWN_TO_THE_COLLECTION, 5, alter=False)
    return ["mast" in f"{hit.title} {hit.passage.text}" for hit in hits] == [True] * 5


def embedder_of(folder, tokens=256, pooling="auto", prompt="auto"):
    return OnnxEmbedder.of(
        Settings(
            name=str(folder),
            query_prompt=prompt,
            passage_prompt=prompt,
            tokens=tokens,
            pooling=pooling,
        )
    )


def test_a_vector_follows_the_settings_and_the_models_own_files(tmp_path):
    table = save_onnx(tmp_path)

    def expect(embedder, words):
        wanted = unit_rows(np.mean([table[word] for word in words.split()], axis=0))
        np.testing.assert_allclose(embedder.query("mast" + " keel" * 9), wanted, atol=1e-6)
        session_named.cache_clear()

    expect(embedder_of(tmp_path), "mast" + " keel" * 9)
    expect(embedder_of(tmp_path, tokens=8), "mast" + " keel" * 7)
    expect(embedder_of(tmp_path, pooling="cls"), "mast")
    (tmp_path / "tokenizer_config.json").write_text('{"model_max_length": 3}')
    (tmp_path / "config_sentence_transformers.json").write_text('{"prompts": {"query": "oven "}}')
    expect(embedder_of(tmp_path), "oven mast keel")
    expect(embedder_of(tmp_path, prompt="cello"), "cello mast keel")
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    expect(embedder_of(tmp_path), "oven")


def test_keywords_count_for_less_than_beside_gist_alone(learned, onnx_path):
    learn(learned, onnx_path)
    hits = learned.search("mast keel violin", 20, keyword_weight=0.3)
    assert ranking(learned) == [(hit.id, hit.score) for hit in hits]


def test_no_passage_is_embedded_twice(path, onnx_path, embedded, tmp_path):
    with Index.open(path) as index:
        learn(index, onnx_path)
        assert finds_the_unknown_word(index)
        index.add(LATE)
        index.label({"d1": "kept"})
        index.learn(seed=1)
        index.delete(["d0"])
        before = ranking(index)
        index.compact()
        assert ranking(index) == before
        assert index.similar("d2")
        index.backup(tmp_path / "copy.gdx")
    with Index.open(tmp_path / "copy.gdx") as copy:
        copy.learn(bits=128)
        assert finds_the_unknown_word(copy)
    assert sorted(embedded) == sorted(texts_of(RECORDS + LATE))


def test_on_a_cluster_each_shard_embeds_its_own_passages(onnx_path, embedded, tmp_path):
    pytest.importorskip("distributed")
    with Index.create(tmp_path / "index.gdx", shards=2) as index:
        index.add(RECORDS, language="english")
    with Index.open(tmp_path / "index.gdx", scheduler="local") as index:
        learn(index, onnx_path)
        assert finds_the_unknown_word(index)
        assert index.similar("d2")
    counts = [Embeddings(file.parent).count() - 1 for file in tmp_path.rglob(FILE_NAME)]
    assert (len(counts), sum(counts), embedded) == (2, len(RECORDS), [])


def test_an_interrupted_run_goes_on_where_it_stopped(path, onnx_path, embedded, tmp_path):
    def interrupt(stage, done, total):
        if stage == "Embedding" and done > 100:
            raise KeyboardInterrupt

    steps, whole = [], shutil.copytree(path, tmp_path / "whole.gdx")
    with Index.open(path) as index:
        with pytest.raises(KeyboardInterrupt):
            learn(index, onnx_path, progress=interrupt)
        left = len(RECORDS) - len(embedded)
        learn(index, onnx_path, progress=lambda *step: steps.append(step))
        resumed = ranking(index)
    counts = [step[1:] for step in steps if step[0] == "Embedding"]
    assert (counts[0], counts[-1]) == ((0, left), (left, left))
    assert 0 < left < len(embedded) == len(RECORDS)
    with Index.open(whole) as index:
        learn(index, onnx_path)
        assert ranking(index) == resumed


def test_an_interrupted_addition_keeps_what_it_had_embedded(learned, onnx_path, embedded):
    def interrupt(stage, done, total):
        if stage == "Embedding" and done:
            raise KeyboardInterrupt

    many = [record | {"id": f"new{n}"} for n, record in enumerate(planted.records(100, seed=7))]
    learn(learned, onnx_path)
    with pytest.raises(KeyboardInterrupt):
        learned.add(many, progress=interrupt)
    assert len(learned) == len(RECORDS) < len(embedded)
    learned.add(many)
    assert len(embedded) == len(learned) == len(RECORDS) + len(many)


def test_compaction_leaves_no_embedding_of_a_deleted_document(path, onnx_path):
    ((key, record),) = embedder_of(onnx_path).records(texts_of(RECORDS[:1])).items()

    def traces():
        content = b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())
        return key in content, record in content

    with Index.open(path) as index:
        learn(index, onnx_path)
        index.delete(["d0"])
    assert traces() == (True, True)
    with Index.open(path) as index:
        index.compact()
    assert traces() == (False, False)
    with Index.open(path) as index:
        index.learn("gist", settings=QUICK)
        index.compact()
    assert not list(path.rglob(FILE_NAME))


def test_the_embeddings_of_replaced_documents_do_not_pile_up(learned, learned_path, onnx_path):
    learn(learned, onnx_path)
    for seed in range(1, 6):
        learned.add(planted.records(seed=seed))
    assert len(RECORDS) <= Embeddings(learned_path).count() < 3 * len(RECORDS)


@pytest.mark.parametrize("seed", [0, 1, 3, 5])
def test_damaged_embeddings_change_no_answer(learned, learned_path, onnx_path, seed):
    learn(learned, onnx_path)
    expected, rng = ranking(learned), np.random.default_rng(seed)
    content = np.fromfile(learned_path / FILE_NAME, np.uint8)
    content[rng.integers(len(content), size=4**seed)] ^= 0x55
    content[: len(content) // 2 if seed == 1 else None].tofile(learned_path / FILE_NAME)
    learned.learn()
    assert ranking(learned) == expected


def test_a_model_that_changes_is_noticed_and_its_embeddings_go(learned, embedded, tmp_path):
    save_onnx(folder := tmp_path / "mine")
    learn(learned, folder)
    save_onnx(folder, seed=1)
    session_named.cache_clear()
    for use in (lambda: learned.search("mast")), (lambda: learned.add(LATE)):
        with pytest.raises(GistdexError, match="has changed since"):
            use()
    assert learned.search("mast", mode="keyword")
    learned.learn()
    assert finds_the_unknown_word(learned)
    assert len(embedded) == 2 * len(RECORDS)


def test_what_cannot_be_used_changes_nothing(learned, onnx_path, tmp_path):
    source = planted.write_jsonl(tmp_path / "late.jsonl", LATE)
    with pytest.raises(GistdexError, match="has no model"):
        learned.index(source, pretrained=tmp_path)
    with pytest.raises(GistdexError, match="no model folder"):
        learned.index(source, pretrained=tmp_path / "gone")
    learned.index(source, pretrained=onnx_path, dry_run=True)
    assert len(learned) == len(RECORDS)
    learned.learn()
    assert learned.info()["model"] == "gist"


def test_the_choice_is_remembered_until_there_is_enough_text(empty, onnx_path, tmp_path):
    source = planted.write_jsonl(tmp_path / "papers.jsonl", RECORDS[:3])
    empty.index(source, pretrained=onnx_path)
    planted.write_jsonl(source, RECORDS)
    empty.index()
    assert finds_the_unknown_word(empty)
    stages = set()
    for again in True, onnx_path:
        empty.index(pretrained=again, progress=lambda stage, *_: stages.add(stage))
    assert not stages & {"Embedding", "Encoding"}


def test_the_command_downloads_minilm_and_then_needs_no_network_and_no_torch(gistdex, tmp_path):
    path, source = tmp_path / "papers.gdx", planted.write_jsonl(tmp_path / "a.jsonl", RECORDS[:60])
    gistdex("index", path, source, "--pretrained")
    script = """
import json, socket, sys, gistdex
socket.socket.connect = socket.getaddrinfo = lambda *_, **__: sys.exit("the network was used")
hits = gistdex.Index.open(sys.argv[1]).search("baking bread", 5)
print(json.dumps([[hit.fields["topic"] for hit in hits], "torch" in sys.modules]))
"""
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert done.stderr == ""
    assert json.loads(done.stdout) == [["recipes"] * 5, False]
