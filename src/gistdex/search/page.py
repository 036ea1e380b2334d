"""A page of hits, with what else the search found out."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from gistdex.query.rules import Alteration
from gistdex.search.coverage import Coverage
from gistdex.search.hits import Hit

if TYPE_CHECKING:
    import pandas as pd

Facets = dict[str, list[tuple[str | float | bool, int]]]
Ranges = dict[str, tuple[str | float, str | float]]

_COLUMNS = "id", "score", "coverage", "title", "snippet"


class Results(list[Hit]):
    """A list of hits. It stays usable after the index has changed or closed."""

    def __init__(
        self,
        hits: Iterable[Hit] = (),
        alterations: Iterable[Alteration] = (),
        corrected: str | None = None,
        *,
        notices: Iterable[str] = (),
        excluded: Iterable[str] = (),
        coverage: Coverage | None = None,
        offset: int = 0,
    ) -> None:
        super().__init__(hits)
        self.alterations = list(alterations)
        """Each way in which the query was changed."""
        self.corrected = corrected
        """The query as it was searched, if its spelling was corrected."""
        self.notices = list(notices)
        """Sentences that say where the query's syntax was not read as it was probably meant."""
        self.excluded = list(excluded)
        """The words, phrases and clauses that the query excluded with a minus sign or NOT."""
        self.facets: Facets = {}
        """For each field that was asked for, its commonest values with their counts."""
        self.ranges: Ranges = {}
        """For each of those fields that holds numbers or dates, the least and the greatest."""
        self._coverage, self._offset = coverage, offset

    @property
    def total(self) -> int:
        """How many documents are keyword matches and pass the filter. Counted when first read."""
        return self._coverage.summary.total if self._coverage else len(self)

    @property
    def missing(self) -> list[str]:
        """The query's words, as typed, that no document has, among those that pass the filter."""
        return list(self._coverage.missing) if self._coverage else []

    @property
    def nothing_relevant(self) -> bool:
        """Whether even the best hits have so little of the query that they hardly answer it."""
        return self._coverage.nothing_relevant if self._coverage else not self

    def remarks(self) -> list[str]:
        """Say what someone should know before reading the hits.

        There is a sentence for each notice and alteration, for what was excluded, for the missing
        words that no alteration explains, and for hits that seem irrelevant.
        """
        remarks = [*self.notices, *map(str, self.alterations)]
        if self.excluded:
            remarks.append(f"excluded the documents that have {_listed(self.excluded)}")
        altered = {word for one in self.alterations if one.kind != "expansion"
                   for word in one.original.split()}  # fmt: skip
        if missing := [word for word in self.missing if word not in altered]:
            remarks.append(f"no document has {_listed(missing)}")
        if self and self.nothing_relevant:
            remarks.append("nothing seems relevant: even the best hits lack most of the query")
        return remarks

    def to_frame(self) -> "pd.DataFrame":
        """Make a table with a row for each hit. It needs pandas.

        The columns are the id, score, coverage, title and snippet, then the place and the labels if
        any hit has them, and then the document's fields.
        """
        from gistdex._util.notebook import frame_of, with_fields

        rows = [{name: getattr(hit, name) for name in _COLUMNS} for hit in self]
        optional: dict[str, list[Any]] = {
            "page": [hit.passage.page for hit in self],
            "line": [hit.passage.line for hit in self],
            "heading": [hit.passage.heading_path for hit in self],
            "labels": [list(hit.labels) for hit in self],
        }
        for name, values in optional.items():
            if any(values):
                rows = [row | {name: value} for row, value in zip(rows, values, strict=True)]
        return frame_of(map(with_fields, rows, (hit.fields for hit in self)), _COLUMNS)

    def _repr_html_(self) -> str:
        from gistdex.search.html import page_html

        return page_html(self, self._offset + 1, self.remarks(), self.total, self.facets)


def _listed(words: list[str]) -> str:
    return ", ".join(words[:10]) + (f" and {len(words) - 10:,} more" if len(words) > 10 else "")
