"""The limit on how far a compressed file may expand, which also holds for the files inside it."""

from typing import NamedTuple

from gistdex.errors import InputError
from gistdex.limits import FREE_EXPANSION, GREATEST_EXPANSION


class Allowance(NamedTuple):
    """A file may expand to `free` bytes, or to `ratio` times its size if that is more."""

    free: int = FREE_EXPANSION
    ratio: float = GREATEST_EXPANSION

    def check(self, name: str, compressed: int, expanded: int) -> None:
        if expanded > max(self.free, compressed * self.ratio):
            raise InputError(
                f"{name} expands past the limit of {GREATEST_EXPANSION} times its size: "
                "if you trust it, save it uncompressed"
            )

    def inside(self, compressed: int, expanded: int) -> "Allowance":
        """The allowance of each member. They share this one, in proportion to their sizes."""
        return Allowance(0, max(self.free, compressed * self.ratio) / max(expanded, 1))
