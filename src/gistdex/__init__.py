"""Search that learns what your documents mean, from your documents."""

from gistdex.document import Document
from gistdex.errors import GistdexError

__all__ = ["Document", "GistdexError"]
