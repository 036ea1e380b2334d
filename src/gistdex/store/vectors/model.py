"""A model's generation: its arrays as ``.npy`` files, and one JSON file that says what they are."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import orjson

from gistdex.arrays import unit_rows
from gistdex.codes.binary import BinaryCodec, Codec, restored_codec, signs
from gistdex.codes.scorer import CodeScorer
from gistdex.codes.sparse import SparseCodec
from gistdex.codes.sparse_scorer import SparseScorer
from gistdex.models.contract import Encoder
from gistdex.models.near import NearWords
from gistdex.models.registry import model_named
from gistdex.store.integrity.checksums import MODEL_MANIFEST, array_checksums
from gistdex.text.corpus import Corpus
from gistdex.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """All that turns text into codes, and scores a query against them."""

    name: str
    encoder: Encoder
    codec: Codec
    background: np.ndarray
    """The codes of a random sample of passages, which show what an ordinary score is."""
    near: NearWords | None = None

    def encode(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the passages that hold a known word, and their codes."""
        vectors = self.encoder.encode(corpus)
        known = np.flatnonzero(vectors.any(axis=1))
        return known, self.codec.encode(vectors[known])

    def same_codes(self, some: np.ndarray, others: np.ndarray) -> bool:
        """Whether they are equal but for rounding, which differs from one processor to another."""
        if some.shape != others.shape:
            return False
        if isinstance(self.codec, BinaryCodec):
            return bool(np.bitwise_count(some ^ others).sum(axis=1).max(initial=0) <= 2)
        if isinstance(self.codec, SparseCodec):
            return self.codec.agree(some, others)
        return np.allclose(self.codec.decode(some), self.codec.decode(others), 1e-2, 1e-3)

    def query_scorer(self, query: np.ndarray) -> CodeScorer:
        """Scores codes as answers to what `Encoder.encode_query` gave."""
        codec = self.codec
        if self.encoder.dot_product and isinstance(codec, BinaryCodec):
            return CodeScorer.linear(codec.decoder @ query, float(codec.offset @ query))
        if isinstance(codec, SparseCodec):
            return SparseScorer.product(codec, query)
        return CodeScorer(lambda codes: self.encoder.score(query, codec.decode(codes)))

    def neighbour_scorer(self, code: np.ndarray) -> CodeScorer:
        """Scores codes by likeness to one: 1 - 2 Hamming distance / bits, or else the cosine."""
        if isinstance(self.codec, BinaryCodec):
            return CodeScorer.hamming(code)
        if isinstance(self.codec, SparseCodec):
            return SparseScorer.cosine(self.codec, code)
        vector = unit_rows(self.codec.decode(code))
        return CodeScorer(lambda codes: unit_rows(self.codec.decode(codes)) @ vector)

    def centroid_scorer(self, codes: np.ndarray, weights: np.ndarray) -> CodeScorer:
        """Scores codes by their weighted mean cosine with these, about the collection's centre."""
        codec = self.codec
        if isinstance(codec, BinaryCodec):
            mean = weights @ (signs(codes) - self._mean_signs) @ self._cosine_form
            return CodeScorer.linear(mean, -float(self._mean_signs @ mean))
        mean = weights @ unit_rows(codec.decode(codes) - self._centre)
        return CodeScorer(
            lambda some: (unit_rows(codec.decode(some) - self._centre) * mean).sum(axis=1)
        )

    def mean_score(self, scorer: CodeScorer) -> float:
        """The probe's mean score over the collection."""
        if scorer.weights is None:
            return float(scorer.score(self.background).mean())
        return float(self._mean_signs @ scorer.weights) + scorer.bias

    @cached_property
    def fingerprint(self) -> str:
        """Tells this model from others. Unlike its generation's number, it outlasts `compact`."""
        return hashlib.sha256(self.background.tobytes()).hexdigest()[:16]

    @cached_property
    def _mean_signs(self) -> np.ndarray:
        return signs(self.background).mean(axis=0)

    @cached_property
    def _cosine_form(self) -> np.ndarray:
        """Decoded codes are all about equally long, so their cosine is bilinear in the bits."""
        assert isinstance(self.codec, BinaryCodec)
        gram = self.codec.decoder @ self.codec.decoder.T
        centred = signs(self.background[:128]) - self._mean_signs
        return gram / max((centred @ gram * centred).sum(axis=1).mean(), 1e-12)

    @cached_property
    def _centre(self) -> np.ndarray:
        return self.codec.decode(self.background).mean(axis=0)

    def save(self, folder: Path) -> None:
        folder.mkdir()
        vocabulary = self.encoder.vocabulary
        manifest = {
            "name": self.name,
            "terms": list(vocabulary.terms),
            "idf": _save(vocabulary.idf, folder, "idf"),
            "background": _save(self.background, folder, "background"),
            "near": _save(self.near and vars(self.near), folder, "near"),
            "encoder": _save(self.encoder.parameters(), folder, "encoder"),
            "coder": _save(
                {f.name: getattr(self.codec, f.name) for f in fields(self.codec)}, folder, "coder"
            ),
        }
        manifest["checksums"] = array_checksums(folder)
        with _durable(folder / MODEL_MANIFEST) as file:
            file.write(orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Arrays are mapped, not read: a query touches only the rows of its own words."""
        manifest = orjson.loads((folder / MODEL_MANIFEST).read_bytes())
        vocabulary = Vocabulary(manifest.pop("terms"), _load(manifest["idf"], folder))
        parts = _load(manifest, folder)
        codec = restored_codec(parts["coder"])
        encoder = model_named(parts["name"]).encoder(vocabulary, **parts["encoder"])
        near = parts.get("near") and NearWords(**parts["near"])
        return cls(parts["name"], encoder, codec, parts["background"], near)


def _save(value: Any, folder: Path, name: str) -> Any:
    if isinstance(value, np.ndarray):
        with _durable(folder / f"{name}.npy") as file:
            np.save(file, np.asarray(value, order="C"), allow_pickle=False)
        return {"$array": f"{name}.npy"}
    if isinstance(value, dict):
        return {key: _save(part, folder, f"{name}.{key}") for key, part in value.items()}
    if isinstance(value, tuple | list):
        return [_save(part, folder, f"{name}.{i}") for i, part in enumerate(value)]
    return value


def _load(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return tuple(_load(part, folder) for part in value)
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return np.asarray(np.load(folder / Path(value["$array"]).name, mmap_mode="r"))
    return {key: _load(part, folder) for key, part in value.items()}


@contextmanager
def _durable(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
