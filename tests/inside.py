"""What tests of the inner layers need of an index."""

from gistdex.follower import Searching


def reader_of(index):
    """For a ``with`` block."""
    return Searching(index._follower.current)
