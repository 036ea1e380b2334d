"""What tasks take long to compute, kept in the index's folder until it is out of date."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
import orjson

from gistdex._util.files import replacing
from gistdex.store.derived import cache_folder
from gistdex.store.snapshot import Snapshot

Value = TypeVar("Value")

_VERSION = 1
"""Raise it when a cached value would come out differently."""
_MOST_IN_MEMORY = 8
_MANIFEST = "$manifest"

_in_memory: dict[Path, tuple[str, Any]] = {}
_locks: dict[Path, threading.Lock] = {}


def digest(*parts: Any) -> str:
    """A short hash of JSON values and arrays."""
    content = orjson.dumps([_VERSION, *parts], option=orjson.OPT_SERIALIZE_NUMPY)
    return hashlib.sha256(content).hexdigest()[:20]


def cached(
    snapshot: Snapshot,
    kind: type[Value],
    variant: Any,
    key: str,
    compute: Callable[[], Value],
    update: Callable[[Value], Value | None] | None = None,
) -> Value:
    """The value for `key`, from memory, from the disk, or else computed and stored.

    `kind` is a dataclass of arrays and JSON values. Only the last value is kept for each `variant`
    of it. `update` may make the new value from that one, or give None to have it computed.
    """
    path = cache_folder(snapshot.folder) / f"{kind.__name__.lower()}-{digest(variant)[:8]}.npz"
    with _locks.setdefault(path, threading.Lock()):
        held_key, value = _in_memory.pop(path, ("", None))
        if held_key != key:
            held_key, value = _load(path, kind, None if update else key) or (held_key, value)
        if held_key != key:
            value = (update and value and update(value)) or compute()
            if not snapshot.read_only:
                with suppress(OSError):  # Without room for it, it is computed again next time.
                    _save(path, value, key)
        for stale in list(_in_memory)[:-_MOST_IN_MEMORY]:
            _in_memory.pop(stale, None)
        _in_memory[path] = key, value
        return value


def _load(path: Path, kind: type[Value], key: str | None) -> tuple[str, Value] | None:
    """The stored key and its value, unless another key is asked for."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            manifest = orjson.loads(arrays[_MANIFEST].tobytes())
            if key not in (None, manifest["key"]):
                return None
            held = {name: arrays[name] for name in arrays if name != _MANIFEST}
        return manifest["key"], kind(**held, **manifest["values"])
    except (OSError, EOFError, BadZipFile, ValueError, KeyError, TypeError):
        return None


def _save(path: Path, value: Any, key: str) -> None:
    values = {field.name: getattr(value, field.name) for field in fields(value)}
    arrays: dict[str, Any] = {
        name: values.pop(name) for name in list(values) if isinstance(values[name], np.ndarray)
    }
    arrays[_MANIFEST] = np.frombuffer(orjson.dumps({"key": key, "values": values}), np.uint8)
    path.parent.mkdir(exist_ok=True)
    with replacing(path) as draft:
        np.savez(draft, **arrays)
