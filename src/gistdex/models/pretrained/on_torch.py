"""Networks that sentence-transformers runs on PyTorch: embedders, and cross-encoders to rerank."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from gistdex.errors import UsageError
from gistdex.models.contract import import_torch_extra
from gistdex.models.pretrained.embedder import (
    Embedder,
    Network,
    cannot_load,
    digest,
    is_folder,
    valid_unicode,
)

DEFAULT_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_BATCH = 16
_MOST_TOKENS = 256
_REMEMBERED = 100_000
_SCORING_HEADS = "ForSequenceClassification", "ForCausalLM"
_KINDS = {
    "SentenceTransformer": ("the model pretrained", "a sentence-transformers model"),
    "CrossEncoder": ("reranking", "a cross-encoder"),
}


class TorchEmbedder(Embedder):
    def load(self) -> Network:
        return transformer_named(self.name)


class Transformer(Network):
    """A sentence-transformers model. Threads take turns, as its tokeniser cannot be shared."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._model, self._lock = _load("SentenceTransformer", name), threading.Lock()

    def embed(self, texts: Sequence[str], prompt: str | None, are_queries: bool) -> np.ndarray:
        encode = self._model.encode_query if are_queries else self._model.encode_document
        with self._lock:
            found = encode(
                texts,
                prompt=prompt,
                batch_size=_BATCH,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(found, np.float32)


class CrossEncoder:
    """A transformer that reads a query and a text together, and scores the pair."""

    def __init__(self, name: str) -> None:
        self._model = _load("CrossEncoder", name, max_length=_MOST_TOKENS)
        self._lock = threading.Lock()
        self.remembered: OrderedDict[bytes, float] = OrderedDict()
        """Recent logits, so that a query's second page costs nothing."""
        # Any other transformer loads too, with a scoring layer of random weights.
        config = self._model.config
        has_head = any(kind.endswith(_SCORING_HEADS) for kind in config.architectures or ())
        if not has_head or self._model.num_labels != 1:
            raise UsageError(
                f"{name} does not give a query and a text one score, so it cannot rerank: "
                f"choose a cross-encoder such as {DEFAULT_CROSS_ENCODER}"
            )

    def logit(self, query: str, text: str) -> float:
        """How well the text answers the query.

        Pairs are read one at a time. On a CPU a batch is no faster, and its padding would make the
        last digits of a logit depend on the other texts.
        """
        key = digest(query, text)
        with self._lock:
            if key not in self.remembered:
                pair = valid_unicode(query), valid_unicode(text)
                (logit,) = self._model.predict(
                    [pair], activation_fn=lambda logits: logits, show_progress_bar=False
                )
                self.remembered[key] = float(logit)
                if len(self.remembered) > _REMEMBERED:
                    self.remembered.popitem(last=False)
            return self.remembered[key]


transformer_named = lru_cache(2)(Transformer)
cross_encoder_named = lru_cache(2)(CrossEncoder)


def _load(kind: Literal["SentenceTransformer", "CrossEncoder"], name: str, **options: Any) -> Any:
    """Load a model, from the disk if it is there, so that a search never waits for the network."""
    purpose, description = _KINDS[kind]
    attempts = (True,) if is_folder(name) else (True, False)
    library = import_torch_extra("sentence_transformers", "pretrained", purpose)
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    for on_disk in attempts:
        try:
            return getattr(library, kind)(name, local_files_only=on_disk, **options)
        except Exception as error:  # Each kind of module in a model fails in its own way.
            failure = error
    raise cannot_load(name, failure, description) from failure
