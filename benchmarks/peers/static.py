"""Static word embeddings, which model2vec distils from MiniLM."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.data import CACHE
from benchmarks.peers import minilm
from gistdex._util.arrays import unit_rows


@functools.cache
def model() -> Any:
    from model2vec import StaticModel
    from model2vec.distill import distill

    if not (folder := CACHE / "model2vec").exists():
        distill(minilm.NAME, pca_dims=256).save_pretrained(folder)
    return StaticModel.from_pretrained(folder)


def encode(texts: Sequence[str]) -> np.ndarray:
    return unit_rows(model().encode(list(texts), use_multiprocessing=False).astype(np.float32))
