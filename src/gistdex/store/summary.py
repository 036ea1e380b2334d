"""What an index holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gistdex.store import generations
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import database
from gistdex.store.store import Store


def describe(store: Store) -> dict[str, Any]:
    with store.read() as snapshot:
        learned, settings = snapshot.learned, snapshot.settings
        recipe = settings.recipe
        return {
            "documents": snapshot.totals.documents,
            "passages": snapshot.totals.passages,
            "language": settings.language,
            "searched_fields": dict(snapshot.analyzer.fields.weights),
            "model": learned and learned.name,
            "code_bytes": learned.codec.code_bytes if learned else 0,
            "vocabulary": len(learned.encoder.vocabulary) if learned else 0,
            "settings": recipe.get("settings", {}),
            "seed": recipe.get("seed", 0),
            "tuned_from": (settings.tuned_from or {}).get("source"),
            "types": settings.types,
            "format": snapshot.format,
            "analysis": snapshot.analyzer.version,
            "bytes": sizes(store, snapshot),
        }


def sizes(store: Store, snapshot: Snapshot) -> dict[str, int]:
    """Bytes on disk, by part. The codes are inside the SQLite file, and are counted apart."""
    with store.connection() as connection:
        (codes,) = connection.execute("SELECT total(length(codes)) FROM code_blocks").fetchone()
    database_bytes = _bytes(store.folder.glob(f"{database.FILE_NAME}*"))
    keywords = generations.keywords_folder(store.folder, snapshot.state.keywords)
    return {
        "documents": database_bytes - int(codes),
        "keywords": _bytes(keywords.glob("*")),
        "codes": int(codes),
        "model": _bytes(generations.model_folder(store.folder, snapshot.state.model).rglob("*")),
        "cache": _bytes(generations.cache_folder(store.folder).rglob("*")),
    }


def _bytes(paths: Iterator[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(FileNotFoundError):  # A writer may be merging or sweeping.
            total += path.stat().st_size
    return total
