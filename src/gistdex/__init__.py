"""Search that learns what your documents mean, from your documents."""

from gistdex.document import Document
from gistdex.errors import GistdexError
from gistdex.index import Index
from gistdex.search.hits import Hit

__all__ = ["Document", "GistdexError", "Hit", "Index"]
