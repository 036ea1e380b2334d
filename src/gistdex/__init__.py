"""Search that learns what your documents mean, from your documents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gistdex.errors import GistdexError

if TYPE_CHECKING:
    from gistdex.document import Document
    from gistdex.index import Index
    from gistdex.search.hits import Hit

__all__ = ["Document", "GistdexError", "Hit", "Index"]

_HOMES = {"Document": "document", "Hit": "search.hits", "Index": "index"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command and its workers load only what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
