"""What the models' tests share."""

import numpy as np
import pytest

from gistdex.models.registry import model_named
from gistdex.models.settings import parse_settings
from tests import planted

SETTINGS = {
    "gist": {},
    "onnx": {},
    "pretrained": {},
    "nntr": {
        "outputs": 8,
        "hidden": (32,),
        "steps": 400,
        "batch": 32,
        "svd_start": False,
        "dropout": 0.3,
        "rate": 0.03,
    },
    "deep": {"layers": (24, 8), "steps": 150, "batch": 32},
    "lsa": {"dimensions": 4},
    "plsa": {"aspects": 4},
    "hplsa": {"classes": 4},
    "lda": {"topics": 4, "passes": 2},
    "mpca": {"topics": 4, "passes": 2},
    "ttmm": {"themes": 4, "topics": 4},
    "harmonium": {"units": 8, "steps": 100},
    "rap": {"units": 8, "steps": 100},
    "dbn": {"units": 16, "hidden": (32,), "steps": 120, "batch": 32, "rate": 0.02},
    "nplm": {"dimensions": 8, "hidden": 8, "steps": 100, "batch": 128, "rate": 0.03},
}
UNKNOWN_TO_THE_COLLECTION = "yacht"


def texts_of(records):
    return [f"{record['title']}\n{record['text']}" for record in records]


def skip_without_its_extra(name):
    if name in ("dbn", "nplm", "pretrained"):
        pytest.importorskip("torch")
    if name == "onnx":
        pytest.importorskip("onnx")


def trained(name, corpus, /, seed=0, **settings):
    skip_without_its_extra(name)
    model = model_named(name)
    return model.train(corpus, parse_settings(name, model.settings, settings), seed)


def save_transformer(folder, seed=0):
    """A one-layer BERT to which all words are unrelated, but `yacht` means `mast`."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", UNKNOWN_TO_THE_COLLECTION]
    words += " ".join([*planted.TOPICS.values(), planted.COMMON]).split()
    torch.manual_seed(seed)
    bert = BertModel(
        BertConfig(
            vocab_size=len(words),
            hidden_size=128,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=16,
            max_position_embeddings=32,
        )
    )
    with torch.no_grad():
        table = bert.embeddings.word_embeddings.weight
        table[:] = torch.eye(*table.shape)
        table[: words.index(UNKNOWN_TO_THE_COLLECTION)] = 0
        table[words.index(UNKNOWN_TO_THE_COLLECTION)] = table[words.index("mast")]
    bert.save_pretrained(folder)
    BertTokenizer(dict(zip(words, np.arange(len(words)).tolist(), strict=True))).save_pretrained(
        folder
    )
    SentenceTransformer(str(folder), device="cpu", local_files_only=True).save(
        str(folder), create_model_card=False
    )
    return folder


def save_onnx(folder, seed=0):
    """A network to which all words are unrelated, but `yacht` means `mast`. Returns its table."""
    import onnx
    from onnx import TensorProto, helper
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["[UNK]", *" ".join([*planted.TOPICS.values(), planted.COMMON]).split()]
    numbers = {word: n for n, word in enumerate([*words, UNKNOWN_TO_THE_COLLECTION])}
    table = np.random.default_rng(seed).standard_normal((len(numbers), 128), np.float32)
    table[-1] = table[numbers["mast"]]
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["last_hidden_state"])],
        "words",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info("last_hidden_state", TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    (folder / "onnx").mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "onnx" / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel(numbers, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.enable_padding(length=64)  # As MiniLM's file has it.
    tokenizer.save(str(folder / "tokenizer.json"))
    return {word: table[n] for word, n in numbers.items()}
