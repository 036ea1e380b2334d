"""Search that learns what your documents mean, from your documents."""

from typing import TYPE_CHECKING

from gistdex._util.exports import lazy_exports
from gistdex.errors import GistdexError

if TYPE_CHECKING:
    from gistdex.document import Document
    from gistdex.index import Index
    from gistdex.search.hits import Hit

__all__ = ["Document", "GistdexError", "Hit", "Index"]

# The command and its workers load only what they need.
__getattr__ = lazy_exports(
    __name__, {"document": ["Document"], "index": ["Index"], "search.hits": ["Hit"]}
)
