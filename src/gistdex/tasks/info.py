"""What an index holds."""

from typing import Any

from gistdex.store.database import FORMAT
from gistdex.store.maintenance import sizes
from gistdex.store.store import Store


def describe(store: Store) -> dict[str, Any]:
    with store.read() as snapshot:
        learned, settings = snapshot.learned, snapshot.settings
        recipe = settings.get("recipe", {})
        return {
            "documents": snapshot.totals.documents,
            "passages": snapshot.totals.passages,
            "language": settings.get("language"),
            "model": learned and learned.name,
            "code_bytes": learned.coder.code_bytes if learned else 0,
            "vocabulary": len(learned.encoder.vocabulary) if learned else 0,
            "settings": recipe.get("settings", {}),
            "seed": recipe.get("seed", 0),
            "tuned_from": (settings.get("tuned from") or {}).get("source"),
            "types": settings.get("types", {}),
            "format": FORMAT,
            "bytes": sizes(store, snapshot),
        }
