"""A model on disk: its arrays as ``.npy`` files, and one JSON file that says what they are."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import orjson

from gistdex.codes.binary import BinaryCodec
from gistdex.codes.codec import Codec
from gistdex.codes.real import RealCodec
from gistdex.models.near import NearWords
from gistdex.models.registry import model_named
from gistdex.store.integrity.checksums import (
    MANIFEST_CHECKSUM,
    MODEL_MANIFEST,
    array_checksums,
    checksum,
    damaged_model_files,
)
from gistdex.store.model import TrainedModel
from gistdex.text.vocabulary import Vocabulary

LOST = "?"
"""Starts the name that stands for a term of deleted documents."""


def save_model(model: TrainedModel, folder: Path, lost_terms: Collection[str] = ()) -> None:
    """Lost terms keep their places, under names that no text can give."""
    folder.mkdir()
    vocabulary = model.encoder.vocabulary
    manifest = {
        "name": model.name,
        "terms": [
            re.sub(r"[^ ]+", f"{LOST}{place}", term) if term in lost_terms else term
            for place, term in enumerate(vocabulary.terms)
        ],
        "idf": _save(vocabulary.idf, folder, "idf"),
        "background": _save(model.background, folder, "background"),
        "near": _save(model.near and vars(model.near), folder, "near"),
        "encoder": _save(model.encoder.parameters(), folder, "encoder"),
        "coder": _save(vars(model.codec), folder, "coder"),
    }
    manifest["checksums"] = array_checksums(folder)
    with _durable(folder / MODEL_MANIFEST) as file:
        file.write(orjson.dumps(manifest, option=orjson.OPT_SERIALIZE_NUMPY))
    with _durable(folder / MANIFEST_CHECKSUM) as file:
        file.write(b"%d" % checksum(folder / MODEL_MANIFEST))


def load_model(folder: Path) -> TrainedModel:
    """Arrays are mapped, not read: a query touches only the rows of its own words."""
    try:
        return _load_model(folder)
    except Exception as error:  # A damaged file can cause any error.
        if damage := next(damaged_model_files(folder), None):
            raise ValueError(damage) from error
        raise


def _load_model(folder: Path) -> TrainedModel:
    manifest = orjson.loads((folder / MODEL_MANIFEST).read_bytes())
    vocabulary = Vocabulary(manifest.pop("terms"), _load(manifest["idf"], folder))
    parts = _load(manifest, folder)
    encoder = model_named(parts["name"]).encoder(vocabulary, **parts["encoder"])
    near = parts.get("near") and NearWords(**parts["near"])
    return TrainedModel(parts["name"], encoder, _codec(parts["coder"]), parts["background"], near)


def _codec(parts: dict[str, Any]) -> Codec:
    """The manifest does not name the codec, so its fields tell which it is."""
    if "centres" in parts:
        from gistdex.codes.sparse import SparseCodec

        return SparseCodec(**parts)
    return RealCodec(**parts) if "dimensions" in parts else BinaryCodec(**parts)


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
