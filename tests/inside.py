"""What tests of the inner layers need of an index."""

from gistdex.backend import Searching


def reader_of(index):
    """For a ``with`` block."""
    return Searching(index._follower.current)
