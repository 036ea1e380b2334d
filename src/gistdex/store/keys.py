"""A passage's key: one integer that holds its document's row and its place in that document."""

from typing import TypeVar

import numpy as np

PASSAGE_BITS = 20

Integers = TypeVar("Integers", int, np.ndarray)


def passage_key(row: Integers, place: Integers | int = 0) -> Integers:
    """A document has the key of its first passage."""
    return (row << PASSAGE_BITS) | place


def row_of(key: Integers) -> Integers:
    return key >> PASSAGE_BITS


def place_of(key: Integers) -> Integers:
    return key & ((1 << PASSAGE_BITS) - 1)
