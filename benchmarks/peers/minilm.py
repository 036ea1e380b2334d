"""all-MiniLM-L6-v2, with its vectors cached on disk because encoding takes minutes."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from benchmarks.data import CACHE

NAME = "sentence-transformers/all-MiniLM-L6-v2"
_BLOCK = 1_000


@functools.cache
def model() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(NAME, device="cpu")


def encode(texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, one row a text."""
    return model().encode(list(texts), batch_size=16, normalize_embeddings=True)


def encode_quantised(texts: Sequence[str]) -> np.ndarray:
    """By the 8-bit ONNX build, which is quicker."""
    from gistdex.models.pretrained.onnx import Settings, session_named

    return session_named(Settings.name, Settings.tokens, "mean").embed(texts, None, False)


def cached_vectors(texts: Sequence[str], encode: Callable = encode) -> np.ndarray:
    """Each block is kept on its own, so an interrupted run goes on where it stopped."""
    CACHE.mkdir(parents=True, exist_ok=True)
    blocks = []
    for start in range(0, len(texts), _BLOCK):
        block = texts[start : start + _BLOCK]
        digest = hashlib.sha256("\0".join([encode.__name__, *block]).encode()).hexdigest()[:16]
        if not (path := CACHE / f"minilm-{digest}.npy").exists():
            np.save(path, encode(block))
        blocks.append(np.load(path))
    return np.concatenate(blocks)
