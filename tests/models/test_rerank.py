"""Reranking, with a cross-encoder that is built here, so nothing is downloaded."""

import pytest

from gistdex.errors import GistdexError, UsageError
from tests import planted
from tests.web.serving import answer, serving

transformers = pytest.importorskip("transformers")
CrossEncoder = pytest.importorskip("sentence_transformers").CrossEncoder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its weights are random, and large enough for it to disagree with the first ranking."""
    folder = tmp_path_factory.mktemp("cross-encoder")
    words = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *" ".join(planted.TOPICS.values()).split(),
    ]
    transformers.set_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=16, num_labels=1, initializer_range=1.0,
    )  # fmt: skip
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    transformers.BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(folder)
    return str(folder)


def ids(hits):
    return [hit.id for hit in hits]


def test_the_first_twenty_are_mixed_with_their_logits_and_the_rest_stay(learned, model):
    plain, reranked = learned.search("violin", 30), learned.search("violin", 30, rerank_model=model)
    pairs = [("violin", f"{hit.title}. {hit.document.text}") for hit in plain[:20]]
    logits = CrossEncoder(model, local_files_only=True).predict(pairs, activation_fn=lambda x: x)
    expected = {
        h.id: h.score + 0.04 * (x - min(logits)) for h, x in zip(plain, logits, strict=False)
    }
    assert {hit.id: hit.score for hit in reranked[:20]} == pytest.approx(expected, abs=1e-4)
    assert ids(reranked[:20]) == sorted(expected, key=expected.get, reverse=True) != ids(plain[:20])
    assert reranked[20:] == plain[20:]


def test_pages_runs_and_the_api_have_the_same_order(learned, model):
    expected = ids(learned.search("violin", 25, rerank_model=model))
    assert ids(learned.search("violin", 10, offset=15, rerank_model=model)) == expected[15:]
    assert list(learned.run({"q": "violin"}, 25, rerank_model=model)["q"]) == expected
    with serving(learned, rerank_model=model) as api:
        found = answer(api.get("/api/search/ids", params={"q": "violin", "k": 25, "rerank": True}))
    assert found["ids"] == expected


def test_what_cannot_rerank_says_why(learned, model, transformer_path, tmp_path):
    assert not learned.search("zzqx", rerank_model=model)
    with pytest.raises(UsageError, match="cannot rerank"):
        learned.search("violin", rerank_model=str(transformer_path))
    with pytest.raises(GistdexError, match="no model folder"):
        learned.search("violin", rerank_model=str(tmp_path / "gone"))
    with pytest.raises(UsageError, match="sort and rerank"):
        learned.search("violin", sort="year", rerank=True)
    with pytest.raises(UsageError, match="similar starts from a document"):
        learned.similar("d1", rerank=True)
