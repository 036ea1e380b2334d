"""What an index holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gistdex.store.derived import cache_folder
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import database, schema
from gistdex.store.store import Store
from gistdex.text.analyzer import REVISION


def describe(store: Store) -> dict[str, Any]:
    with store.read() as snapshot:
        learned, settings = snapshot.learned, snapshot.settings
        return {
            "documents": snapshot.state.documents,
            "passages": sum(one.left.passages for one in snapshot.view.segments),
            "language": settings.language,
            "searched_fields": dict(snapshot.analyzer.fields.weights),
            "model": learned and learned.name,
            "code_bytes": learned.code_bytes if learned else 0,
            "vocabulary": len(learned.query.terms) if learned else 0,
            "settings": settings.recipe.get("settings", {}),
            "seed": settings.recipe.get("seed", 0),
            "tuned_from": (settings.tuned_from or {}).get("source"),
            "types": settings.types,
            "format": schema.FORMAT,
            "analysis": REVISION,
            "bytes": _sizes(store, snapshot),
        }


def _sizes(store: Store, snapshot: Snapshot) -> dict[str, int]:
    """Bytes on disk, by part. The codes are among the vectors, and are counted apart."""
    passages = sum(one.left.segment.passages for one in snapshot.view.segments)
    codes = passages * snapshot.learned.code_bytes if snapshot.learned else 0
    return {
        "documents": _bytes(store.folder.glob(f"{database.FILE_NAME}*")),
        "keywords": _bytes(store.files.glob("*.segment")),
        "codes": codes,
        "vectors": max(_bytes(store.files.glob("*.vectors")) - codes, 0),
        "model": _bytes(store.files.glob("model-*")),
        "cache": _bytes(cache_folder(store.folder).rglob("*")),
    }


def _bytes(paths: Iterator[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):  # A writer may be merging or sweeping.
            total += path.stat().st_size
    return total
