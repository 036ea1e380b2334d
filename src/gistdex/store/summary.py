"""What an index holds."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gistdex.document import DERIVED_TYPES
from gistdex.engine.plan import Kind, Lookup
from gistdex.store.derived import cache_folder
from gistdex.store.reader import Reader
from gistdex.store.snapshot import Snapshot
from gistdex.store.sqlite import database
from gistdex.store.store import Store
from gistdex.text.analyzer import REVISION
from gistdex.text.values import DATE, TEXT, presence_term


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
            "types": settings.types | _derived_types(snapshot),
            "format": database.FORMAT,
            "analysis": REVISION,
            "bytes": _sizes(store, snapshot),
        }


def _derived_types(snapshot: Snapshot) -> dict[str, str]:
    """The settings lack these, which must have no say in how a column of the same name is read."""
    reader = Reader.of(snapshot, [snapshot], snapshot.learned)
    terms = {
        presence_term(n, DATE if kind == "date" else TEXT): n for n, kind in DERIVED_TYPES.items()
    }
    names = map(terms.__getitem__, reader.terms(Lookup(Kind.EXACT, list(terms))))
    return {name: DERIVED_TYPES[name] for name in names if name not in snapshot.settings.types}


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
