"""`onnx`: the model `pretrained` with its transformer on ONNX Runtime, which needs no PyTorch."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from gistdex._util.arrays import unit_rows
from gistdex._util.progress import notices
from gistdex.errors import import_extra
from gistdex.models import pretrained
from gistdex.models.pretrained.embedder import Embedder, Network, cannot_load, is_folder
from gistdex.models.settings import setting

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
"""Where exporters put a model's weights, with the quicker 8-bit ones first."""
_TOKENIZER, _LIMITS = "tokenizer.json", "tokenizer_config.json"
_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


@dataclass(frozen=True)
class Settings(pretrained.Settings):
    name: str = setting("Xenova/all-MiniLM-L6-v2", "a name on the hub, or a folder")
    tokens: int = setting(256, "most tokens of a text that are read", least=8)
    pooling: str = setting(
        "auto",
        "a text's vector is its tokens' mean, or that of cls; auto is the model's own, or mean",
        choices=("auto", "mean", "cls"),
    )


@dataclass(frozen=True)
class OnnxEmbedder(Embedder):
    tokens: int
    pooling: str

    same_network = 0.98
    """8-bit arithmetic differs a little between processors."""

    def load(self) -> Network:
        return session_named(self.name, self.tokens, self.pooling)


class Session(Network):
    """A model on ONNX Runtime, which runs each text alone, on one core.

    An 8-bit network scales its activations by the whole batch, so in a batch a vector would depend
    on the other texts.
    """

    def __init__(self, name: str, tokens: int, pooling: str) -> None:
        super().__init__()
        # ONNX Runtime reports its use to Microsoft, unless this is set before it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        runtime, tokenizers, _ = (
            import_extra(module, "onnx", "--pretrained")
            for module in ("onnxruntime", "tokenizers", "huggingface_hub")
        )
        runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        is_local = is_folder(name)
        try:
            folder = Path(name) if is_local else _downloaded(name)
            weights = folder / _weights_among([w for w in _WEIGHTS if (folder / w).exists()])
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            self._inputs = [one.name for one in self._session.get_inputs()]
            self._tokenizer = tokenizers.Tokenizer.from_buffer((folder / _TOKENIZER).read_bytes())
            tokens = int(min(tokens, _json(folder / _LIMITS).get("model_max_length", tokens)))
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(tokens)
            self._prompts = _json(folder / _PROMPTS).get("prompts") or {}
            self._pooling = _own_pooling(_json(folder / _POOLING)) if pooling == "auto" else pooling
            self._vector("a " * tokens)  # What cannot read so long a text must fail now.
        except Exception as error:  # The three libraries have no common class of error.
            raise cannot_load(name, error, "a model with ONNX weights") from error

    def embed(self, texts: Sequence[str], prompt: str | None, are_queries: bool) -> np.ndarray:
        if prompt is None:
            kinds = ["query"] if are_queries else ["document", "passage", "corpus"]
            prompt = next(filter(None, map(self._prompts.get, kinds)), "")
        if len(texts) == 1:
            return self._vector(prompt + texts[0])[None]
        from loky import cpu_count

        with ThreadPoolExecutor(cpu_count()) as pool:
            return np.array(list(pool.map(self._vector, (prompt + text for text in texts))))

    def _vector(self, text: str) -> np.ndarray:
        ids = np.array([self._tokenizer.encode(text).ids or [0]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        outputs = self._session.run(None, {name: given[name] for name in self._inputs})
        # The first output has a vector for each token, unless the network pools them itself.
        vectors = np.atleast_2d(outputs[0][0]).astype(np.float32)
        return unit_rows(vectors[0] if self._pooling == "cls" else vectors.mean(axis=0))


session_named = lru_cache(2)(Session)


def _downloaded(name: str) -> Path:
    """The model's folder in the hub's cache. If it is there, the network is not touched."""
    import huggingface_hub as hub

    for weights in _WEIGHTS:
        found = [hub.try_to_load_from_cache(name, file) for file in (_TOKENIZER, weights)]
        if isinstance(found[0], str) and isinstance(found[1], str):
            return Path(found[0]).parent
    files = hub.list_repo_files(name)
    weights = _weights_among(files)
    notices.info("downloading %s", name)
    # The weights come last, so that an interrupted download is not taken for a whole one.
    for file in _TOKENIZER, _LIMITS, _POOLING, _PROMPTS, f"{weights}_data":
        if file in files:
            hub.hf_hub_download(name, file)
    return Path(hub.hf_hub_download(name, weights)).parents[weights.count("/")]


def _weights_among(files: Sequence[str]) -> str:
    for weights in _WEIGHTS:
        if weights in files:
            return weights
    raise FileNotFoundError("it has no model.onnx")


def _own_pooling(config: dict[str, Any]) -> str:
    """The pooling that a model's files ask for, in either of sentence-transformers' two forms."""
    if config.get("pooling_mode_lasttoken") or config.get("pooling_mode") == "lasttoken":
        raise ValueError("it pools by the last token, which only the model pretrained can do")
    is_cls = config.get("pooling_mode_cls_token") or config.get("pooling_mode") == "cls"
    return "cls" if is_cls else "mean"


def _json(path: Path) -> dict[str, Any]:
    return orjson.loads(path.read_bytes()) if path.exists() else {}


@dataclass(frozen=True, eq=False)
class Joined(pretrained.Joined):
    tokens: int = field(kw_only=True)
    pooling: str = field(kw_only=True)

    embedder_type = OnnxEmbedder
    keyword_weight = 0.3
    """Two models outweigh the keywords by more than one does."""


MODEL = pretrained.joined_model(Settings, Joined, bits=128)
