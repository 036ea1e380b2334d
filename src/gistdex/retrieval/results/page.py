"""A page of hits, with what else the search found out."""

from collections.abc import Iterable
from typing import NamedTuple

from gistdex.retrieval.results.hits import Hit

Facets = dict[str, list[tuple[str | float | bool, int]]]


class Alteration(NamedTuple):
    """A way in which the query that was searched differs from the one that was typed."""

    kind: str
    """spelling, acronym, synonym, replacement or expansion."""
    original: str
    words: tuple[str, ...]

    def __str__(self) -> str:
        words = ", ".join(self.words)
        if self.kind in ("spelling", "replacement"):
            return f"searched for {words} in place of {self.original}"
        if self.kind == "expansion":
            return f"also searched for related words: {words}"
        return f"also searched for {words} ({self.kind}: {self.original})"


class Results(list[Hit]):
    def __init__(
        self,
        hits: Iterable[Hit] = (),
        alterations: Iterable[Alteration] = (),
        corrected: str | None = None,
    ) -> None:
        super().__init__(hits)
        self.alterations = list(alterations)
        self.corrected = corrected
        """The query as it was searched, if its spelling was corrected."""
        self.facets: Facets = {}
        """For each field that was asked for, its commonest values with their counts."""
        self.total: int | None = None
        """How many keyword matches pass the filter. Counted only along with facets."""
