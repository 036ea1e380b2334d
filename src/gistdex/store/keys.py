"""A passage's key: one integer that holds its document's row and its place in that document."""

PASSAGE_BITS = 20
"""A passage's key is its document's row, shifted by this, plus its place in the document."""
