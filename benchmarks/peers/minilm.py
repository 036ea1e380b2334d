"""all-MiniLM-L6-v2, with its vectors cached on disk because encoding takes minutes."""

import functools
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.data import CACHE

NAME = "sentence-transformers/all-MiniLM-L6-v2"


@functools.cache
def model() -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(NAME, device="cpu")


def encode(texts: Sequence[str]) -> np.ndarray:
    """Unit vectors, one row a text."""
    return model().encode(list(texts), batch_size=16, normalize_embeddings=True)


def cached_vectors(texts: Sequence[str]) -> np.ndarray:
    digest = hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
    path = CACHE / f"minilm-{digest}.npy"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, encode(texts))
    return np.load(path)
